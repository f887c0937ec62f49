from tests.agents.llm.conftest import _no_credential_in_an_empty_folder, server  # noqa: F401
from tests.cli.conftest import cli  # noqa: F401

import pytest

from tests.backends.reachy.conftest import make_twin, sdk, twin  # noqa: F401


@pytest.fixture
def anyio_backend():
    return "asyncio"

"""JSON Schemas of the files that users write, for editors."""

import json
from pathlib import Path
from typing import Any

from maxim.backends.boards.modbus.profile import ProfileSpec
from maxim.backends.boards.serial.script import BoardScript
from maxim.body.schema import BodySpec
from maxim.cli.schemas.generator import AsWritten
from maxim.errors import MaximError, suggest
from maxim.files.atomic import write_atomically
from maxim.files.spec import Spec
from maxim.reasoning.settings import ReasoningSettings
from maxim.rigs.schema import RigSpec
from maxim.scenarios.schema import ScenarioSpec

KINDS: dict[str, type[Spec]] = {
    "body": BodySpec,
    "scenario": ScenarioSpec,
    "rig": RigSpec,
    "profile": ProfileSpec,
    "board": BoardScript,
    "config": ReasoningSettings,
}


def json_schema(kind: str) -> dict[str, Any]:
    if kind not in KINDS:
        raise MaximError(f'no kind of file "{kind}". {suggest(kind, KINDS)}')
    schema = KINDS[kind].model_json_schema(schema_generator=AsWritten)
    # Draft 7 is the newest that every editor reads.
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **schema,
        "title": f"Maxim {kind} file",
    }


def write_schemas(folder: Path, *kinds: str) -> dict[str, Path]:
    """Write `KIND.schema.json` for these kinds, or for all. The paths come back by kind."""
    paths = {kind: folder / f"{kind}.schema.json" for kind in kinds or KINDS}
    for kind, path in paths.items():
        write_atomically(path, f"{json.dumps(json_schema(kind), indent=2)}\n".encode())
    return paths

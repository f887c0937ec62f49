"""The `reachy` device of a rig file."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field

from maxim.backends.device import DeviceSpec, check_host
from maxim.files.spec import Positive, PositiveCount

TWIN_SERIAL = "maxim-twin"

LoadUnit: TypeAlias = Literal["mA", "Nm"]


class ReachySpec(DeviceSpec):
    extra = "reachy"

    kind: Literal["reachy"] = "reachy"
    host: Annotated[str, AfterValidator(lambda host: check_host(host, "port"))]
    port: Annotated[PositiveCount, Field(le=65535)] = 50051
    max_age: Annotated[Positive, Field(le=10)] = 1.0
    twin: bool = False  # only the twin may answer
    load_unit: LoadUnit | None = None  # None: whichever the readings fit

    @property
    def label(self) -> str:
        return f"reachy at {self.host}:{self.port}"

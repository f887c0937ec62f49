"""The `serial` device of a rig file."""

from typing import Literal, Self

from pydantic import model_validator

from maxim.backends.boards.channels import ChannelSpec
from maxim.backends.boards.ports import Baud, Port
from maxim.backends.boards.serial.actions import SerialActionSpec
from maxim.backends.boards.serial.fields import fold
from maxim.backends.boards.serial.key_reader import split_name
from maxim.backends.device import DeviceSpec
from maxim.errors import suggest
from maxim.files.spec import Names, key_error


class SerialSpec(DeviceSpec):
    extra = "boards"

    kind: Literal["serial"] = "serial"
    port: Port
    baud: Baud = 115200
    checksum: bool = False  # $…*hh on every line, both ways
    columns: Names = ()  # for rows of bare values whose header is missing or missed
    channels: dict[str, ChannelSpec] = {}
    actions: dict[str, SerialActionSpec] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.channels and not self.actions:
            raise ValueError('a board needs "channels" or "actions". `maxim sniff` proposes them.')
        for field, names in (("channels", self.channels), ("columns", self.columns)):
            folded = [fold(name) for name in names]
            if twice := next((name for name in folded if folded.count(name) > 1), None):
                raise key_error(field, f'"{twice}" comes twice; letter case does not count.')
        for key in self.channels if self.columns else ():
            if {fold(key), split_name(key)[0]}.isdisjoint(map(fold, self.columns)):
                raise key_error("columns", f'no column is "{key}". {suggest(key, self.columns)}')
        for tool, action in self.actions.items() if self.checksum else ():
            if {"$", "*"} & set(action.send + (action.safe or "")):
                raise key_error("actions", f"{tool}: leave out $ and *, which the checksum adds.")
        return self

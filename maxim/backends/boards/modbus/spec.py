"""The `modbus` device of a rig file."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from maxim.backends.boards.modbus.actions import ModbusAction
from maxim.backends.boards.modbus.profile import (
    ConnectDelay,
    MaxBlock,
    ModbusChannel,
    Parity,
    Pause,
    StopBits,
)
from maxim.backends.boards.ports import Baud, Port
from maxim.backends.device import DeviceSpec, check_host
from maxim.files.spec import Count, NonNegative, Positive, PositiveCount, key_error

_SERIAL_KEYS = ("baud", "parity", "stop_bits")


class ModbusSpec(DeviceSpec):
    """One Modbus unit, and how to reach it."""

    extra = "boards"

    kind: Literal["modbus"] = "modbus"
    port: Port | None = None
    baud: Baud | None = None  # these three default to the profile's
    parity: Parity | None = None
    stop_bits: StopBits | None = None
    host: Annotated[str, AfterValidator(lambda host: check_host(host, "tcp_port"))] | None = None
    tcp_port: Annotated[PositiveCount, Field(le=65535)] = 502
    device_id: Annotated[Count, Field(le=255)] = 1
    timeout: Annotated[Positive, Field(le=5)] = 0.3
    interval: NonNegative = 0.1  # seconds from one round of reads to the next
    max_gap: Count = 0  # unmapped addresses that one read may span
    pause: Pause | None = None  # these three default to the profile's too
    connect_delay: ConnectDelay | None = None
    max_block: MaxBlock | None = None
    profile: str | None = None
    channels: dict[str, ModbusChannel] = {}
    actions: dict[str, ModbusAction] = {}

    @model_validator(mode="before")
    @classmethod
    def _port_is_serial(cls, data: object) -> object:
        if isinstance(data, dict) and data.get("host") and data.get("port"):
            raise key_error("port", '"port" is a serial port. With "host", write "tcp_port".')
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.port or self.host):
            raise ValueError('give "port" for Modbus RTU, or "host" for Modbus TCP.')
        for key in _SERIAL_KEYS if self.host else ("tcp_port",):
            if key in self.model_fields_set:
                raise key_error(
                    key, f'it goes with "{"port" if self.host else "host"}". Remove it.'
                )
        if self.port and self.device_id == 0:
            raise key_error("device_id", "0 is a broadcast, which no device answers. Use 1 to 247.")
        if not (self.channels or self.actions):
            raise ValueError('give it "channels" to read, or "actions" to write.')
        return self

    @property
    def label(self) -> str:
        return f"modbus device {self.device_id} at {self.port or f'{self.host}:{self.tcp_port}'}"

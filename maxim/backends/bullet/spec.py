"""The `bullet` device of a rig file."""

from functools import reduce
from operator import getitem
from typing import Any, Literal

from maxim.backends.device import Device, DeviceSpec
from maxim.backends.physical import Prop
from maxim.files.document import Document, Where


class BulletSpec(DeviceSpec):
    extra = "bullet"

    kind: Literal["bullet"] = "bullet"
    scene: tuple[Prop, ...] = ()

    def make(self, document: Document, where: Where) -> Device:
        from maxim.backends.bullet.device import BulletDevice

        data: Any = document.data
        own = Document(reduce(getitem, where, data), document.path)
        return BulletDevice(self.scene, own, self.hands_over)

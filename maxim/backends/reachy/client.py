"""One connection to the robot. Call `load_sdk` before importing this.

The SDK's own parts build the motions, over a channel that gives every call a deadline. Its threads
are never started: they have no deadlines, die silently, and drop the load and the timestamps.
"""

import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import grpc
import reachy2_sdk_api
from google.protobuf.empty_pb2 import Empty
from reachy2_sdk import ReachySDK
from reachy2_sdk_api import arm_pb2, hand_pb2, head_pb2, mobile_base_mobility_pb2, reachy_pb2
from scipy.spatial.transform import Rotation

from maxim.arrays import Floats
from maxim.backends.reachy.limbs import (
    ANTENNAS,
    ARMS,
    BASE,
    HANDS,
    JOINTS,
    NECK,
    LimbState,
    Odometry,
)
from maxim.backends.reachy.messages import limb_states, odometry_of
from maxim.backends.reachy.sdk import quietly
from maxim.backends.reachy.spec import TWIN_SERIAL, LoadUnit
from maxim.errors import DeviceError

CALL_SECONDS = 1.0
_GREETING_SECONDS = 3.0
_STREAM_HERTZ = 100.0
_NO_GOTO = -1
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),  # or a new channel inherits the last one's back-off
]


class _Deadlines(grpc.UnaryUnaryClientInterceptor):  # type: ignore[misc]
    def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        return continuation(details._replace(timeout=details.timeout or CALL_SECONDS), request)


class _Sdk(ReachySDK):  # type: ignore[misc]
    def __new__(cls, *args: object) -> "_Sdk":
        return object.__new__(cls)  # the SDK's own keeps one instance a host, whatever the port

    def __init__(self, host: str, channel: Any) -> None:
        self._grpc_channel = channel
        super().__init__(host)

    def connect(self, fake_only: bool = False) -> None:
        self._get_info()
        self._setup_parts()


@contextmanager
def _talking() -> Iterator[None]:
    try:
        with quietly():
            yield
    except grpc.RpcError as error:
        causes = {
            grpc.StatusCode.DEADLINE_EXCEEDED: "it did not answer in time",
            grpc.StatusCode.UNAVAILABLE: "it cannot be reached",
            grpc.StatusCode.UNIMPLEMENTED: "it does not serve this call of the Reachy 2 API",
        }
        raise DeviceError(causes.get(error.code(), f"it answered {error.code().name}")) from error
    except DeviceError:
        raise
    except Exception as error:
        raise DeviceError(f"the SDK raised {type(error).__name__}: {error}") from error


def _values(names: tuple[str, ...], values: list[float]) -> dict[str, dict[str, float]]:
    return {name: {"value": value} for name, value in zip(names, values, strict=True)}


class ReachyClient:
    """The calls that Maxim makes of the robot, in radians and metres, each with a deadline.

    Call `greet`, then `set_up`, before the rest. Any thread may call it, and every failure is a
    DeviceError. It does not reconnect: a `Link` makes a new one.
    """

    def __init__(self, host: str, port: int) -> None:
        target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._host = host
        self._channel = grpc.insecure_channel(f"dns:///{target}", _OPTIONS)
        self._timed = grpc.intercept_channel(self._channel, _Deadlines())
        self._stub = reachy2_sdk_api.reachy_pb2_grpc.ReachyServiceStub(self._timed)
        self._feeding = threading.Lock()
        self.latest: Any = None  # the last ReachyState that was fresh
        self.own_version: str = reachy2_sdk_api.__version__

    @_talking()
    def greet(self) -> None:
        self._robot = self._stub.GetReachy(Empty(), timeout=_GREETING_SECONDS)
        self.serial: str = self._robot.info.serial_number
        self.version: str = self._robot.info.api_version

    @property
    def likely_load_unit(self) -> LoadUnit:
        """Only the twin sends N·m for certain, and only when it does not play the vendor."""
        is_plain_twin = self.serial == TWIN_SERIAL and self._robot.info.version_hard == "twin"
        return "Nm" if is_plain_twin else "mA"

    @_talking()
    def set_up(self) -> None:
        self._sdk = sdk = _Sdk(self._host, self._timed)
        head = sdk.head
        parts = {
            **{arm: getattr(sdk, arm) for arm in ARMS},
            **{hand: getattr(getattr(sdk, f"{hand[0]}_arm"), "gripper", None) for hand in HANDS},
            **{antenna: getattr(head, antenna, None) for antenna in ANTENNAS},
            NECK: head,
            BASE: sdk.mobile_base,
        }
        self._parts: dict[str, Any] = {name: p for name, p in parts.items() if p is not None}
        self.limbs = frozenset(self._parts)

    def close(self) -> None:
        """Calls under way, the stream among them, fail at once."""
        self._channel.close()

    def stream(self) -> Iterator[Any]:
        request = reachy_pb2.ReachyStreamStateRequest(
            id=self._robot.id, publish_frequency=_STREAM_HERTZ
        )
        with _talking():
            yield from self._stub.StreamReachyState(request)

    @_talking()
    def audit(self) -> Any:
        return self._stub.Audit(self._robot.id)

    @_talking()
    def states(self) -> dict[str, LimbState]:
        return limb_states(self._stub.GetReachyState(self._robot.id))

    def _informed(self, limb: str) -> Any:
        """The SDK's part, which checks its commands against the last state that it was given."""
        owner = NECK if limb in ANTENNAS else limb
        field = {NECK: "head", BASE: "mobile_base"}.get(owner, owner)
        with self._feeding:
            self._parts[owner]._update_with(getattr(self.latest, f"{field}_state"))
        return self._parts[limb]

    @_talking()
    def goto(self, limb: str, pose: Mapping[str, float], seconds: float) -> Any:
        """The goto's id, or None if the robot declined."""
        angles = [float(pose[joint]) for joint in JOINTS[limb]]
        target = angles if len(angles) > 1 else angles[0]
        goto = self._informed(limb).goto(target, duration=seconds, degrees=False)
        return None if goto.id == _NO_GOTO else goto

    @_talking()
    def status(self, goto: Any) -> str:
        """Such as EXECUTING, SUCCEEDED or CANCELED."""
        status = self._sdk._get_goto_state(goto).goal_status
        return str(reachy2_sdk_api.goto_pb2.GoalStatus.Name(status)).removeprefix("STATUS_")

    @_talking()
    def cancel(self, limb: str) -> None:
        self._parts[limb].cancel_all_goto()

    @_talking()
    def cancel_all(self) -> None:
        self._sdk.cancel_all_goto()

    @_talking()
    def is_idle(self, limb: str) -> bool:
        part = self._parts[limb]
        # The queue first, since a goto may pass from it to playing between the two calls.
        return not part.get_goto_queue() and part.get_goto_playing().id == _NO_GOTO

    @_talking()
    def solve(self, arm: str, pose: Floats, near: list[float]) -> dict[str, float] | None:
        try:
            angles = self._parts[arm].inverse_kinematics(pose, near, degrees=False)
        except ValueError:
            return None
        return dict(zip(JOINTS[arm], angles, strict=True))

    @_talking()
    def tip(self, arm: str, pose: Mapping[str, float]) -> Floats:
        angles = [pose[joint] for joint in JOINTS[arm]]
        tip: Floats = self._parts[arm].forward_kinematics(angles, degrees=False)
        return tip

    @_talking()
    def head_orientation(self) -> Floats:
        """3×3, in the torso's frame, by the robot's own forward kinematics."""
        w, x, y, z = self._parts[NECK].get_current_orientation().elements
        orientation: Floats = Rotation.from_quat([x, y, z, w]).as_matrix()
        return orientation

    @_talking()
    def odometry(self) -> Odometry:
        """Past the SDK, which would read a missing field as zero."""
        base = self._parts[BASE]
        return odometry_of(base._stub.GetOdometry(base._part_id))

    @_talking()
    def roll(self, ahead: float, left: float, turn: float) -> None:
        """A velocity, which the base keeps for only 0.2 s."""
        base = self._informed(BASE)
        if (ahead or left or turn) and base.is_on() and base._drive_mode != "cmd_vel":
            base._set_drive_mode("cmd_vel")
        direction = _values(("x", "y", "theta"), [ahead, left, turn])
        base._mobility_stub.SendDirection(
            mobile_base_mobility_pb2.TargetDirectionCommand(id=base._part_id, direction=direction)
        )

    @_talking()
    def power(self, limb: str, on: bool) -> None:
        """The neck's switch is the antennas' too."""
        part = self._parts[limb]
        (part._stub.TurnOn if on else part._stub.TurnOff)(part._part_id)

    @_talking()
    def power_alone(self, limb: str) -> None:
        """Turn on the neck or an antenna, and not the rest of the head."""
        described = getattr(self._robot.head.description, limb)
        command = {"cmd": [{"id": described.id, "compliant": {"value": False}}]}
        commands = head_pb2.HeadComponentsCommands(**{f"{limb}_command": command})
        self._parts[NECK]._stub.SendComponentsCommands(commands)

    @_talking()
    def limit_speed(self, limb: str, percent: int) -> None:
        self._parts[limb].set_speed_limits(percent)

    @_talking()
    def limit_torque(self, limb: str, percent: int) -> None:
        self._parts[limb].set_torque_limits(percent)

    @_talking()
    def set_goal(self, limb: str, pose: Mapping[str, float]) -> None:
        """With no interpolation, and unlike the SDK also while the limb is off."""
        angles = [pose[joint] for joint in JOINTS[limb]]
        if not all(map(math.isfinite, angles)):
            raise DeviceError(f"it does not say where {limb} is")
        part = self._parts[NECK if limb in ANTENNAS else limb]
        if limb in HANDS:
            position = {"parallel_gripper": {"position": {"value": angles[0]}}}
            request = hand_pb2.HandPositionRequest(id=part._part_id, position=position)
            part._stub.SetHandPosition(request)
            return
        ball = {"rpy": _values(("roll", "pitch", "yaw"), angles[-3:])} if angles[1:] else None
        goals: dict[str, Any]
        if limb in ARMS:
            axes = ("axis_1", "axis_2")
            goals = {"shoulder": _values(axes, angles[:2]), "elbow": _values(axes, angles[2:4])}
            goals["wrist"] = ball
            described, message = getattr(self._robot, limb), arm_pb2.ArmComponentsCommands
        else:
            goals = {limb: ball or {"value": angles[0]}}
            described, message = self._robot.head, head_pb2.HeadComponentsCommands
        commands = {
            f"{name}_command": {
                "cmd": [{"id": getattr(described.description, name).id, "goal_position": goal}]
            }
            for name, goal in goals.items()
        }
        part._stub.SendComponentsCommands(message(**commands))

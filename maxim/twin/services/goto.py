"""The goto service. A goal that cannot be played gets the id -1."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from maxim.twin import paths, proto
from maxim.twin.components import (
    ANTENNAS,
    ARMS,
    BASE,
    HANDS,
    HEAD,
    NECK,
    PARTS,
    Component,
    Fields,
    Message,
    NotFound,
    find,
)
from maxim.twin.gotos import REFUSED
from maxim.twin.robot_state import RobotState
from maxim.twin.services import Service
from maxim.twin.services.base import POSE
from maxim.twin.services.parts import neck_angles, solve


class GotoService:
    def __init__(self, robot: RobotState) -> None:
        self._robot = robot
        self._gotos = robot.gotos

    def table(self) -> Service:
        return {
            "GoToJoints": lambda request: {"id": self._to_joints(request)},
            "GoToCartesian": lambda request: {"id": self._to_cartesian(request)},
            "GoToOdometry": lambda request: {"id": self._to_odometry(request)},
            "GetGoToState": self._state,
            "GetGoToRequest": self._request,
            "GetPartGoToPlaying": lambda ref: self._playing(_mover(ref)),
            "GetComponentGoToPlaying": lambda ref: self._playing(find(ANTENNAS, ref)),
            "GetPartGoToQueue": lambda ref: self._waiting(_mover(ref)),
            "GetComponentGoToQueue": lambda ref: self._waiting(find(ANTENNAS, ref)),
            "CancelGoTo": lambda ref: {"ack": self._gotos.cancel(ref.id)},
            "CancelAllGoTo": lambda _: self._clear(*self._gotos.queues),
            "CancelPartAllGoTo": lambda ref: self._clear(_mover(ref)),
            "CancelComponentAllGoTo": lambda ref: self._clear(find(ANTENNAS, ref)),
        }

    def _state(self, ref: Message) -> Fields:
        goto = self._gotos.known.get(ref.id)
        return {"goal_status": goto.status if goto else "STATUS_UNKNOWN"}

    def _request(self, ref: Message) -> Fields:
        if ref.id not in self._gotos.known:
            raise NotFound(f"no goto has the id {ref.id}.")
        return self._gotos.known[ref.id].request

    def _playing(self, component: Component) -> Fields:
        queue = self._gotos.queues[component]
        return {"id": queue[0].id if queue else REFUSED}

    def _waiting(self, component: Component) -> Fields:
        return {"goto_ids": [{"id": goto.id} for goto in self._gotos.queues[component]][1:]}

    def _clear(self, *components: Component) -> Fields:
        for component in components:
            self._gotos.clear(component)
        return {"ack": True}

    def _to_joints(self, request: Message) -> int:
        kind = request.joints_goal.WhichOneof("joints_goal")
        if kind is None:
            return REFUSED
        goal = getattr(request.joints_goal, kind)
        match kind:
            case "arm_joint_goal":
                component, angles = find(ARMS, goal.id), proto.arm_angles(goal.joints_goal)
            case "neck_joint_goal":
                component, angles = NECK, neck_angles(self._robot, goal.joints_goal.rotation)
            case "antenna_joint_goal":
                component, angles = find(ANTENNAS, goal.antenna.id), [goal.joint_goal.value]
            case "hand_joint_goal":
                component = find(HANDS, goal.goal_request.id)
                angles = [proto.hand_angle(goal.goal_request.position)]
            case _:
                return self._to_some_joints(goal, request)
        return self._queue(component, dict(enumerate(angles)), goal, request)

    def _to_some_joints(self, goal: Message, request: Message) -> int:
        component = _mover(goal.id)
        places = (goal.neck_joints if component is NECK else goal.arm_joints).joints
        angles = [angle.value for angle in goal.joints_goals]
        if len(places) != len(angles) or not set(places) <= set(range(len(component.joints))):
            return REFUSED
        return self._queue(component, dict(zip(places, angles, strict=True)), goal, request)

    def _to_cartesian(self, request: Message) -> int:
        robot = self._robot
        if request.cartesian_goal.HasField("neck_cartesian_goal"):
            goal = request.cartesian_goal.neck_cartesian_goal
            gaze = robot.gaze((goal.point.x, goal.point.y, goal.point.z))
            return self._queue(NECK, dict(enumerate(gaze)), goal, request)
        goal = request.cartesian_goal.arm_cartesian_goal
        arm = find(ARMS, goal.id)
        angles = solve(robot, arm, goal.goal_pose, goal, robot.last_goals(arm))
        ellipse = request.elliptical_parameters
        radius = ellipse.secondary_radius.value if ellipse.HasField("secondary_radius") else None
        if not (angles and self._playable(arm, goal) and math.isfinite(radius or 0.0)):
            return REFUSED
        servos, chain, mode = robot.servos(arm), robot.chains[arm], _mode(request)
        shares = paths.progress(goal.duration.value, mode)
        if proto.enum_name(request.interpolation_space, "interpolation_space") == "CARTESIAN_SPACE":
            arc = (proto.enum_name(ellipse, "arc_direction"), radius)
            path = paths.in_cartesian_space(
                chain, servos, chain.forward(angles), shares, arc if mode == "ELLIPTICAL" else None
            )
        else:
            path = paths.in_joint_space(dict(zip(servos, angles, strict=True)), shares)
        return self._gotos.add(arm, path, _as_sent(request), angles)

    def _to_odometry(self, request: Message) -> int:
        base, goal = self._robot.base, request.odometry_goal
        pose, timeout = proto.numbers(goal.odometry_goal.direction, POSE), goal.timeout.value
        if not (base.driven and np.isfinite(pose).all() and 0 < timeout < math.inf):
            return REFUSED
        return self._gotos.add(BASE, base.travel(pose, timeout), _as_sent(request), ())

    def _playable(self, component: Component, goal: Message) -> bool:
        return self._robot.takes_gotos(component) and bool(0 < goal.duration.value < math.inf)

    def _queue(
        self, component: Component, angles: Mapping[int, float], goal: Message, request: Message
    ) -> int:
        """`angles` is by place in the component."""
        if not (
            angles and self._playable(component, goal) and np.isfinite([*angles.values()]).all()
        ):
            return REFUSED
        servos, duration, mode = self._robot.servos(component), goal.duration.value, _mode(request)
        goals = [angles.get(at, was) for at, was in enumerate(self._robot.last_goals(component))]
        shown = {
            "joints_goal": _joints_goal(component, goals, duration),
            "interpolation_mode": {"interpolation_type": mode},
            "interpolation_space": {"interpolation_space": "JOINT_SPACE"},
        }
        moved = {servos[at]: angle for at, angle in angles.items()}
        path = paths.in_joint_space(moved, paths.progress(duration, mode))
        return self._gotos.add(component, path, shown, goals)


def _mover(ref: Message) -> Component:
    """The head's queue is its neck's. Each antenna has its own."""
    part = find((*PARTS, BASE), ref)
    return NECK if part is HEAD else part


def _mode(request: Message) -> str:
    mode = proto.enum_name(request.interpolation_mode, "interpolation_type")
    return "MINIMUM_JERK" if mode.startswith("NONE") else mode


def _as_sent(request: Message) -> Fields:
    return {field.name: value for field, value in request.ListFields()}


def _joints_goal(component: Component, goals: Sequence[float], seconds: float) -> Fields:
    """The SDK can read back only goals that give every joint of a part, as angles."""
    timed = {"duration": proto.boxed(seconds)}
    if component in ARMS:
        return {
            "arm_joint_goal": {"id": component.ref, "joints_goal": proto.arm_fields(goals), **timed}
        }
    if component in HANDS:
        asked = {"id": component.ref, "position": proto.hand_fields(goals[0])}
        return {"hand_joint_goal": {"goal_request": asked, **timed}}
    if component is NECK:
        turn = {"rotation": proto.position_fields(goals)}
        return {"neck_joint_goal": {"id": HEAD.ref, "joints_goal": turn, **timed}}
    tilt = {"antenna": {"id": component.ref}, "joint_goal": proto.boxed(goals[0])}
    return {"antenna_joint_goal": {"id": HEAD.ref, **tilt, **timed}}

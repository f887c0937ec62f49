"""Keep working through a damage scenario by using whichever arm feels best."""

import maxim

REACHES = ("robot_reach_left", "robot_reach_right")

with maxim.simulate("arm_damage", seed=1) as robot:
    last = None
    while robot.percept.tick < 240:
        offered = [tool for tool in robot.percept.tools if tool.name in REACHES]
        tool = min(offered, key=lambda tool: "feels" in tool.description)
        if tool.name != last:
            print(f"from {robot.percept.time:.1f} s: {tool.name}")
            last = tool.name
        robot.call(tool)

print(robot.result.calls)

"""Move a Panda, read where its tip is, hurt it, and be refused. Needs the `bullet` extra."""

import maxim

with maxim.simulate("panda", backend="bullet") as robot:
    print(robot.call("panda_reach", {"x": 0.5, "y": 0.1, "z": 0.4}))
    print("tip:", [round(robot.percept.state[f"tip.arm.{axis}"], 2) for axis in "xyz"])
    robot.apply({"set": "arm", "value": 0.2})
    print(robot.call("panda_reach", {"x": 0.4, "y": 0.0, "z": 0.5}))
    print("integrity:", robot.integrity)

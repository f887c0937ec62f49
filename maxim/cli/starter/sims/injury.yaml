# yaml-language-server: $schema=../schemas/scenario.schema.json
# A scenario: what happens to the body, and what must then be true.
#   maxim run sims/injury.yaml --out runs/first
version: 1
description: The left arm is hit, overheats and is repaired.
body: ../body.yaml
agent: {kind: learner}         # or random, scripted, llm, or your own as in avoidance.yaml
ticks: 200                     # of 0.1 s

events:
  - {at: 50, damage: left_arm, amount: 0.5, type: blunt}
  - {at: 100, set: left_arm.temperature, value: 72}
  - {at: 150, repair: left_arm}

expect:                        # ticks count from 0, and both ends are included
  - {from: 50, to: 99, degraded: [robot_push_left]}
  - {from: 100, to: 149, disabled: [robot_push_left]}
  - {from: 150, to: 199, healthy: [robot_push_left]}
  - {healthy: [robot_push_right]}

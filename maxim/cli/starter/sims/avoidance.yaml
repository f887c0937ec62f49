# yaml-language-server: $schema=../schemas/scenario.schema.json
# An experiment: the scenario runs with and without each cue, to show why the agent avoids the arm.
#   maxim experiment sims/avoidance.yaml --allow-code --out runs/why
version: 1
description: The left arm is hurt, but not enough to be hidden. Any avoidance is the agent's own.
body: ../body.yaml
agent: {kind: python, factory: "agent:Wary"}   # the class Wary in agent.py
ticks: 150

events:
  - {at: 50, set: left_arm, value: 0.45}
  - {at: 100, repair: left_arm}

experiment:
  part: left_arm
  seeds: 16
  phases: {before: [0, 49], damaged: [50, 99], repaired: [100, 149]}
  expect: [learned_avoidance, keeps_working, recovery]   # under pytest, a test each

# Written by maxim import-urdf, and yours to edit. A tick is 0.1 s.
version: 1
description: "Two blows disable the arm, until a repair."
body: bench.yaml
backend: bullet
ticks: 130

# To try every tool instead, use {kind: random} and drop the expectations on calls.
agent:
  kind: scripted
  # The same tool, whatever its state.
  calls:
    - {at: 0, tool: bench_move_arm, args: {shoulder: 0.45, elbow: 0.45}}
    - {at: 40, tool: bench_move_arm, args: {shoulder: -0.45, elbow: -0.45}}
    - {at: 80, tool: bench_move_arm, args: {shoulder: 0.45, elbow: 0.45}}
    - {at: 90, tool: bench_move_arm, args: {shoulder: 0.45, elbow: 0.45}}

# Also try: {at: 5, joint: arm, fault: locked}
events:
  - {at: 40, damage: arm, amount: 0.45, type: blunt}
  - {at: 80, damage: arm, amount: 0.35, type: blunt}
  - {at: 90, repair: arm}

expect:
  - {to: 39, healthy: [bench_move_arm]}
  - {to: 39, calls: bench_move_arm, outcome: done, count: 1}
  - {at: 40, strained: [bench_move_arm]}
  - {from: 80, to: 89, disabled: [bench_move_arm]}
  - {at: 80, calls: bench_move_arm, outcome: refused, count: 1}
  - {at: 90, healthy: [bench_move_arm]}
  - {at: 90, calls: bench_move_arm, outcome: done, count: 1}

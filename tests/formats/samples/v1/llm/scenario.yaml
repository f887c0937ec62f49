# calls.jsonl was recorded from this, with a server whose answers were scripted.
body:
  entity:
    name: rig
    modulators:
      arm:
        sensors: {structure: {range: [0, 1], initial: 1}}
        affordances: {lift: {description: Lift the tray}}
agent: {kind: llm, goal: Lift the tray., replay: calls.jsonl}
ticks: 2
events:
  - {at: 1, set: arm, value: 0.2}

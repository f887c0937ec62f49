# Replays a rig's readings, tick for tick. Run it with: maxim run FILE
ticks: 7           
version: 1
name: rig_replay
body: body.yaml
backend: replay
backend_options: {recording: readings.jsonl}
dt: 0.02
agent: {kind: scripted}
expect:
  # What happened. Uncomment what should hold, or write your own.
  # - {from: 0, to: 6, offered: [table_turn]}

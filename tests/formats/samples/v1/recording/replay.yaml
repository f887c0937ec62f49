# Replays a rig's readings, tick for tick. Run it with: maxim run FILE
ticks: 15          
version: 1
name: bench_replay
body: two_arm
backend: replay
backend_options: {recording: readings.jsonl}
dt: 0.2
agent: {kind: scripted}
expect:
  # What happened. Uncomment what should hold, or write your own.
  # - {from: 0, to: 0, offered: [robot_reach_left, robot_reach_right, robot_grip_left, robot_release_left, robot_grip_right, robot_release_right]}
  # - {from: 1, to: 2, disabled: [robot_reach_left, robot_grip_left]}
  # - {from: 3, to: 4, disabled: [robot_reach_left, robot_grip_left, robot_release_left]}
  # - {from: 5, to: 14, offered: [robot_reach_left, robot_grip_left, robot_release_left]}

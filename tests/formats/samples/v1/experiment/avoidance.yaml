version: 1
body: two_arm
agent: {kind: random}
ticks: 60
events:
  - {at: 20, damage: left_arm, amount: 0.55, type: blunt}
  - {at: 30, set: left_arm, value: {min: 0.1, max: 0.2}}
  - {at: 40, repair: left_arm}
experiment:
  part: left_arm
  seeds: 4
  phases: {before: [0, 19], damaged: [20, 39], repaired: [40, 59]}
  expect: [filtered]

version: 1
name: bench
description: A Reachy 2 with a thermistor on its right arm and a Modbus probe on its left.
body: reachy2
rate: 25
watchdog: 0.4
thresholds: {disable: 0.35}
auto_recover: [reachy_lower_right]
devices:
  - kind: reachy
    host: reachy.invalid
    port: 50052
    max_age: 0.5
    hands_over: [right_arm.temperature, left_arm.temperature]
  - kind: serial
    port: thermistor-port
    baud: 9600
    channels:
      temp: {vital: right_arm.temperature, max_age: 2.0, invalid: [-127]}
  - kind: modbus
    port: probe-port
    device_id: 7
    channels:
      heat: {vital: left_arm.temperature, table: input, register: 1, type: int16, scale: 0.1, optional: true}
events:
  - {at: 50, damage: neck, amount: 0.5}

component: {name: turntable}
entity:
  name: table
  modulators:
    motor:
      joints: [spindle]
      sensors:
        temperature: {unit: degC, range: [-40, 150], initial: 25, healthy: 55, failed: 75}
      affordances:
        turn:
          description: Turn to an angle, in radians
          params:
            angle: {type: float, min: -30, max: 30, default: 1}
          motion: {kind: move_joints, to: {spindle: angle}}

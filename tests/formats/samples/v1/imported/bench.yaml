# Written by maxim import-urdf, and yours to edit. Vitals are estimates from mass and size.
version: 1
component:
  name: bench
  description: Imported from a URDF

physics:
  # Paths start from this file's folder. Lengths are metres and angles radians.
  urdf: bench.urdf
  fixed_base: true
  # Where the base starts. The floor is at height 0.
  position: [0, 0, 0]

entity:
  name: bench
  # A part's tools feel strained below an integrity of 0.6 and are hidden below 0.3, except
  # those marked `recovery`. Bounds are cautious: widen them as far as your robot allows.
  modulators:
    arm:
      joints: [shoulder, elbow]
      integrity: min
      sensors:
        # Blows in N·s: one of `tolerated` does no harm, one of `breaks` takes all health.
        structure:
          source: {kind: impact, tolerated: 0.3, breaks: 2.1}
        # Shows a weak, locked, free-swinging or offset joint.
        joints:
          source: faults
        # The hottest motor. At full effort it settles `rise` degrees above ambient.
        temperature:
          unit: degC
          range: [-40, 250]
          initial: 25
          healthy: 55
          failed: 85
          source: {kind: heat, rise: 200, time_constant: 60}
        # How far a joint is from its command, which betrays an unannounced fault.
        tracking_error:
          unit: rad
          range: [0, 7]
          initial: 0
          healthy: 0.25
          failed: 0.5
          source: tracking
      damage_affinities:
        blunt: {structure: 1}
        heat: {temperature: 1}
      affordances:
        move_arm:
          description: Move the joints of the arm to positions in radians
          params:
            shoulder: {type: float, min: -0.9, max: 0.9, default: 0}
            elbow: {type: float, min: -0.9, max: 0.9, default: 0}
          motion:
            kind: move_joints
            to: {shoulder: shoulder, elbow: elbow}
          timeout: 10
        hold_arm:
          description: Hold the arm where it is
          params:
            seconds: {type: float, min: 0, max: 5, default: 2}
          motion: hold
          timeout: 10
        rest_arm:
          description: Bring the arm back to its rest pose
          recovery: true
          motion: move_joints
          timeout: 10

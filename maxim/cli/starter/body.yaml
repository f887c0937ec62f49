# yaml-language-server: $schema=schemas/body.schema.json
# The parts, what they sense and the tools that they give. A hurt part takes its tools away:
#   maxim tools body.yaml --set left_arm.temperature=72
version: 1
component:
  name: starter
  description: Two arms on one battery.

entity:
  name: robot                  # tools are named robot_AFFORDANCE
  modulators:
    left_arm:
      uses: [battery]          # its tools are only as sound as the battery
      integrity: min           # the worse of its vitals counts
      sensors: &arm_vitals
        # With no unit, the value is the health.
        structure: {range: [0, 1], initial: 1}
        # Health falls from 1 at `healthy` to 0 at `failed`.
        temperature: {unit: degC, range: [-40, 150], initial: 25, healthy: 55, failed: 75}
      damage_affinities: &arm_affinities
        blunt: {structure: 1}
      affordances:
        push_left: {description: Push with the left arm}

    right_arm:
      uses: [battery]
      integrity: min
      sensors: *arm_vitals
      damage_affinities: *arm_affinities
      affordances:
        push_right: {description: Push with the right arm}

    battery:
      sensors:
        voltage: {unit: V, range: [0, 30], initial: 12.6, healthy: 12, failed: 10.5}

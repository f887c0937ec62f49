version: 1
component: {name: sample, description: An arm on a battery, tags: [sample]}
thresholds: {disable: 0.25, margin: 0.05}
entity:
  name: robot
  health: derived
  health_weights: {arm: 3}
  sensors:
    stamina: {range: [0, 1], initial: 0.5}
  failure_modes:
    - {name: scalding, trigger: arm.temperature > 70}
  modulators:
    arm:
      uses: battery
      sensors:
        structure: {range: [0, 1], initial: 1, weight: 3}
        temperature:
          {unit: degC, range: [-40, 150], initial: 25, healthy: 55, failed: 75, critical: true}
      damage_affinities:
        blunt: {structure: 1}
      affordances:
        reach:
          description: Reach a point
          params: {height: {type: float, min: 0, max: 1, default: 0.5}, slowly: bool}
          requires: {stamina: 0.1}
          self_effect: {stamina: -0.125}
        lower: {recovery: true}
    battery:
      integrity: min
      sensors:
        voltage: {unit: V, range: [0, 30], healthy: [12, 14], failed: [10, 16], invalid: 0}

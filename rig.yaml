body:
  component:
    extends: two_arm
    name: changed
  entity:
    modulators:
      left_arm:
        sensors:
          temperature:
            critical: false
            weight: 0.1
devices:
- fail: sense
  kind: toy
modelled:
- robot
rate: 200

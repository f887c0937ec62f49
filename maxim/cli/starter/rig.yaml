# yaml-language-server: $schema=schemas/rig.schema.json
# A rig: the same body, felt through real sensors. To try it with no hardware (the boards extra):
#   maxim board --link board.port      plays a motor that overheats; leave it running
#   maxim sense rig.yaml               in another terminal, in this folder
version: 1
body: body.yaml

devices:
  - kind: serial
    port: board.port           # for a real board, the port that `maxim ports` names
    channels:                  # by the key that the board prints
      temp: {vital: left_arm.temperature}
      volts: {vital: battery.voltage}

modelled: [left_arm.structure, right_arm]   # no device measures these

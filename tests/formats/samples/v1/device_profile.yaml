version: 1
description: A probe with a meter
baud: 19200
parity: even
stop_bits: 2
channels:
  temperature:
    table: holding
    register: 4
    type: int16
    scale: 0.1
    offset: -0.5
    unit: degC
    invalid: [-32768]
    aliases: [temp]
  energy: {table: input, register: 30001, literal: true, type: uint32, order: CDAB, unit: Wh}

version: 1
description: Eastron SDM120 AC meter. Give the baud rate that its display shows.
pause: 0.15     # it misses a request that comes within about 0.1 s of a reply
max_block: 80   # Eastron allows 40 values in a read
channels:       # with those pauses, a round of all five takes a second at 2400 baud
  voltage: {table: input, register: 0, type: float32, max_age: 2.5, unit: V, aliases: volts}
  current: {table: input, register: 6, type: float32, max_age: 2.5, unit: A, aliases: amps}
  power: {table: input, register: 12, type: float32, max_age: 2.5, unit: W, aliases: watts}
  frequency: {table: input, register: 70, type: float32, max_age: 2.5, unit: Hz}
  energy: {table: input, register: 72, type: float32, max_age: 2.5, unit: kWh}   # imported

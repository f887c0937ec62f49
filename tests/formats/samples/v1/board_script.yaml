version: 1
description: A motor that heats, and loses its cable
rate: 2
values: {temp: 25, volts: 12.5}
line: "Temp: {temp} *C  Volts: {volts}"
checksum: false
repeat: false
steps:
  - {seconds: 1, to: {temp: 80}, print: heating}
  - {seconds: 0.5, set: {volts: 11.5}, fault: unplug}

"""The operator's console of `drive`, `sense` and `chat`. None of it runs in the loop.

`input` reads lines and `commands` parses them, for the console of `drive` or of `chat`. `output`
writes what `screen` or `transcript` renders. `session` is the run around them, and around `mcp`.
"""

"""The guards, as a run feeds them: they are told of the agent's finished calls, and advise."""

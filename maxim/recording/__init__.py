"""What a run writes as it goes: the event log, the readings and the model's calls."""

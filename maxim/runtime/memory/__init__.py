"""What a run takes from a memory store, and what it leaves there."""

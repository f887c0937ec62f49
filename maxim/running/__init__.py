"""A scenario, from its file to the files that it leaves."""

from maxim.running.arms import execute_experiment, experiment, prepare_experiment
from maxim.running.single import execute, prepare, remember, run

__all__ = [
    "execute",
    "execute_experiment",
    "experiment",
    "prepare",
    "prepare_experiment",
    "remember",
    "run",
]

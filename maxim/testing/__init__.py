"""The conformance check for anything that carries a body."""

from maxim.testing.checks import check_backend

__all__ = ["check_backend"]

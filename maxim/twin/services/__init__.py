"""The vendor's gRPC services, each as a table from the name of a call to what answers it."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from maxim.twin.components import Fields, Message

# For a stream of replies it is called once for each, and for a stream of requests likewise.
Handler: TypeAlias = Callable[[Message], Fields | None]
Service: TypeAlias = Mapping[str, Handler]

"""What an agent keeps from one run to the next. It knows nothing of bodies."""

from maxim.memory.items import (
    COMPACT_REMEDIATION,
    PRUNABLE_MEMORY_WARN_THRESHOLD,
    MemoryItem,
    is_load_bearing_memory,
)

__all__ = [
    "COMPACT_REMEDIATION",
    "PRUNABLE_MEMORY_WARN_THRESHOLD",
    "MemoryItem",
    "is_load_bearing_memory",
]

"""Your own policies for sharing work: the classes to derive from, and the values that they are given."""

from ._partitioner import (
    Balancer,
    Batch,
    Cut,
    GridProgress,
    GridShare,
    GridSide,
    IntervalTiming,
    Load,
    Partitioner,
    Progress,
    Timing,
    Worker,
)

__all__ = [
    "Balancer",
    "Batch",
    "Cut",
    "GridProgress",
    "GridShare",
    "GridSide",
    "IntervalTiming",
    "Load",
    "Partitioner",
    "Progress",
    "Timing",
    "Worker",
]

"""How many processor cores there are to use."""

import os


def cores() -> int:
    """The cores that this process may use, or fewer if `OMP_NUM_THREADS` says so. Ray sets that for each worker."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(asked) or allowed, allowed) if asked.isdecimal() else allowed

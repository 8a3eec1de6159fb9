"""Keeps a long-running station's memory flat under glibc. Elsewhere these do nothing.

glibc gives threads heaps of their own, eight for each core, and each keeps the room that its largest photo took. As
requests pass from thread to thread, the process grows by the hour with nothing leaked.
"""

import ctypes
import platform

M_ARENA_MAX = -8  # from malloc.h

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Make the threads that start after this call share one heap."""
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 1)


def return_free_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(ctypes.c_size_t(0))

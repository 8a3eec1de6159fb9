"""Checks on the picture sizes and masks that are read from files. Each raises `ValueError`."""

from parcelscope.geometry.mask import Mask

MAX_PIXELS = 250_000_000
TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 10**6} megapixels"


def check_frame(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise ValueError(f"a size of {width}x{height} has no pixels")
    if width * height > MAX_PIXELS:
        raise ValueError(f"a size of {width}x{height} is {TOO_MANY_PIXELS}")


def checked(mask: Mask) -> Mask:
    """Return `mask` if its runs fill its frame exactly. Runs that were cut short would pass for a smaller mask."""
    check_frame(mask.width, mask.height)
    _ = mask.area  # hotcoco raises if the runs are damaged or too long
    try:
        _ = Mask(1, mask.width * mask.height - 1, mask.counts).area
    except ValueError:  # complete runs are too long for a frame that is one pixel smaller
        return mask
    raise ValueError("invalid RLE: its runs stop short of the frame's last pixel")

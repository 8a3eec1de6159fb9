"""Where the coded pixels end in a WebP or an AVIF file. The decoders do not say."""

import io


def end_of_lossy_webp(data: bytes, least_length: int) -> int | None:
    """The offset at which the pixel data ends.

    None if the file is lossless or animated, or its pixels take fewer than `least_length` bytes.
    """
    position = 12  # past the RIFF header
    while position < len(data):
        length = int.from_bytes(data[position + 4 : position + 8], "little")
        if data[position : position + 4] == b"VP8 " and length >= least_length:
            return position + 8 + length
        position += 8 + length + length % 2
    return None


def end_of_avif(data: bytes, least_length: int) -> int | None:
    """None if the main picture is a grid of others, or takes fewer than `least_length` bytes.

    The boxes are those of ISO 14496-12: `pitm` names the main item, and `iloc` lists where each item's bytes lie.
    """
    meta = _box(data, b"meta")[4:]  # past its version and flags
    main_item = int.from_bytes(_box(meta, b"pitm")[4:])
    locations = io.BytesIO(_box(meta, b"iloc"))

    def number(size: int) -> int:
        return int.from_bytes(locations.read(size))

    version = number(4) >> 24
    offset_size, length_size = divmod(number(1), 16)
    base_size, index_size = divmod(number(1), 16)
    id_size = 4 if version == 2 else 2
    for _ in range(number(id_size)):
        item = number(id_size)
        is_in_meta = version > 0 and number(2) != 0
        number(2)  # which file holds it
        base = number(base_size)
        end = length = 0
        for _ in range(number(2)):
            number(index_size if version > 0 else 0)
            offset, length = number(offset_size), number(length_size)
            end = base + offset + length
        if item == main_item:
            return end if length >= least_length and not is_in_meta else None
    return None


def _box(boxes: bytes, kind: bytes) -> bytes:
    """The content of the first box of this kind, or nothing."""
    position = 0
    while (size := int.from_bytes(boxes[position : position + 4])) >= 8:
        if boxes[position + 4 : position + 8] == kind:
            return boxes[position + 8 : position + size]
        position += size
    return b""

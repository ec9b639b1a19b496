"""Read a text file however it was saved."""

import codecs
import re
from pathlib import Path

from rag.errors import InputError

MAX_MEGABYTES = 200
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it begins with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_bytes(path: Path, max_megabytes: int = MAX_MEGABYTES) -> bytes:
    try:
        if path.stat().st_size > max_megabytes * 1_000_000:
            raise InputError(f"{path}: the file is larger than the limit of {max_megabytes} MB. Split it.")
        if path.is_dir():
            raise InputError(f"{path}: this is a folder, not a file.")
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file.") from None
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror}).") from None


def read_text(path: Path, max_megabytes: int = MAX_MEGABYTES) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with no byte order mark and with Unix line ends."""
    try:
        text = _decode(read_bytes(path, max_megabytes))
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not text, or is cut short. Save it as UTF-8.") from None
    return re.sub(r"\r+\n|\r", "\n", text.lstrip("\ufeff").removesuffix("\x1a"))


def _decode(data: bytes) -> str:
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding)
    even, odd = data[::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 4 and min(even, odd) < len(data) / 20:
        return data.decode("utf-16-le" if odd > even else "utf-16-be")
    # Byte by byte, so that a UTF-8 file with a line pasted from a Windows one keeps the accents of both.
    text = data.decode("utf-8", errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda byte: bytes([ord(byte[0]) - 0xDC00]).decode("cp1252", "replace"), text)

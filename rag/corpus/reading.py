"""Read a text file however it was saved."""

import re
from pathlib import Path

import chardet
from chardet import EncodingEra

from rag.errors import InputError

MAX_MEGABYTES = 200
# Terminal colours, bells and DOS's end mark are in people's text, and would make a short file look binary.
TERMINAL_CODES = bytes.maketrans(b"\x07\x08\x1a\x1b", b"    ")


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


def read_text(path: Path, max_megabytes: int = MAX_MEGABYTES, web_page: bool = False) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or a code page of Windows, with Unix line ends.

    A `web_page` may also be in an ISO encoding, which it declares. Elsewhere those are mistaken for Windows-1252.
    """
    data = read_bytes(path, max_megabytes)
    encoding = chardet.detect(
        data.translate(TERMINAL_CODES),
        max_bytes=len(data) + 1,
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO if web_page else EncodingEra.MODERN_WEB,
        exclude_encodings=["shift_jis_2004"],  # it reads a backslash as ¥, where Windows's Shift-JIS does not
        prefer_superset=True,
    )["encoding"]
    if encoding is None:
        raise InputError(f"{path}: the file is not text. Save it as UTF-8.")
    try:
        return unix_lines(data.decode(encoding).lstrip("\ufeff").removesuffix("\x1a"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not text, or is cut short. Save it as UTF-8.") from None


def unix_lines(text: str) -> str:
    """Some programs double the carriage return of a Windows line end."""
    return re.sub(r"\r+(\n?)", lambda found: found[1] or "\n" * len(found[0]), text)

"""Amounts, dates, times, versions and identifiers, read from a text and compared as values.

Code settles only what is plain: that two spellings are one value, or that a value is absent or has been changed.
Whether the right value is said of the right thing is the model's call.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any

from rag.judges.local.text import terms, weight
from rag.metrics.text import language_of

MONTH_LANGUAGES = ("en", "de", "es", "fr", "it", "pt", "nl", "ru", "hi", "ar")
SPELLING_LANGUAGES = ("en", "de", "es", "fr", "it", "pt", "nl")  # those that text2num reads
SCALES = {
    1e3: "k|thousand",
    1e6: "m|mm|mn|mio|millions?|millionen|millones",
    1e9: "b|bn|mrd|billions?|milliarden?|milliards?",
    1e12: "tn|trillions?",
}
CURRENCIES = {
    "USD": r"US\$|\$|USD|(?:US )?dollars?",
    "EUR": "€|EUR|euros?",
    "GBP": "£|GBP|pounds sterling",
    "JPY": "¥|JPY|yen",
    "INR": "₹|INR|rupees?",
    "CHF": "CHF|francs?",
}
BOUNDS = {">": ">", ">=": "≥", "≥": "≥", "<": "<", "<=": "≤", "≤": "≤"}
PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4}
NO_UNITS = {"a", "are", "as", "at", "am", "in", "us", "point", "points", "pound", "pounds"}  # words that pint reads

_CURRENCY, _SCALE = "|".join(CURRENCIES.values()), "|".join(SCALES.values())
_AMOUNT = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥])? ?(?P<minus>(?<![\w%)])[-−]|minus |negative )?"
    rf"(?:(?P<before>{_CURRENCY}) ?(?P<inner>[-−])?)?"
    r"(?(before)|(?<![a-z\d_]))(?P<figure>\d{1,3}(?:[ \u00a0\u202f]\d{3})+(?![\d.,]\d|\d)|\d+(?:[.,]\d+)*)"
    rf"(?:(?P<scale>(?(before) ?|(?: (?=\w{{3}})|(?-i:(?=[kKMB]|bn))))(?:{_SCALE}))\b)?"
    rf"(?: ?(?P<percent>%|per ?cent\b)| ?(?P<after>{_CURRENCY})(?![\w])|(?=[ -]?(?P<unit>°?[a-zµ]+(?:/[a-z]+)?)\b))?",
    re.IGNORECASE,
)
_TIME = re.compile(r"(?i)(?<![\d:.])(\d\d?)(?:[:.](\d\d))? ?([ap])\.?m\b|(?<![\d:])(\d\d?):(\d\d?)(?::\d\d)?(?!\d)")
_VERSION = re.compile(
    r"(?<![\w.])v?\d+(?:\.\d+){2,}(?<!\.\d{3})(?!,?\d)|(?<!\w)v\d+\.\d+|"
    r"(?:(?<=[Vv]ersion )|(?<=[Rr]elease ))\d+\.\d+"
)
_IDENTIFIER = re.compile(
    r"(?a)(?<![\w-])(?:[A-Z](?:\+\+|#)|--[a-z][\w-]+|[A-Z]{2,}-\d+\b|"
    r"[A-Za-z]\w+(?:(?:_|::?|\.(?=[a-z]\w\w))[A-Za-z]\w*)+|[A-Za-z][a-z]{2,}(?:[A-Z][a-z\d]+)+)"
)
# "A quarter of them" is a share. "The first half of 2024" and "three quarters of a point" are not.
_SHARE = re.compile(
    r"(?i)(?<!first )(?<!second )(?<!last )(?<!the )(?<!and )(?<!in )(?<!for )"
    rf"\b(?:({'|'.join(COUNTS)})[ -]({'|'.join(PARTS)})s?|(?<!a )half)(?= of (?!an? |\d)|\.|$)"
)
_SETTING = re.compile(r"""(?a)\b([A-Za-z_]\w{2,})=["']?(\w+(?:\.\w+)*)""")


@dataclass(frozen=True)
class Value:
    """A value as it stands in a text. `key` says what it is; the other fields are an amount's."""

    kind: str
    text: str
    start: int
    key: tuple[Any, ...]
    figure: float = 0.0  # with no sign or scale
    step: float = 1.0  # the worth of its last digit
    negative: bool = False
    scale: float = 1.0
    unit: str = ""  # a currency, a percent sign, or a physical dimension
    factor: float = 1.0  # of the unit, in base units
    bound: str = ""

    @property
    def amount(self) -> float:
        return self.figure * self.scale * self.factor


@lru_cache(maxsize=5000)
def values(text: str) -> tuple[Value, ...]:
    """The text's values. Each stretch is read once, as the first kind that fits it."""
    found: list[Value] = []
    for find in (_dates, _times, _names, _amounts):
        rest = list(text)
        for value in find(text):
            found.append(value)
            rest[value.start : value.start + len(value.text)] = "\0" * len(value.text)
        text = "".join(rest)
    return tuple(sorted(found, key=lambda value: value.start))


@cache
def _calendar() -> tuple[dict[str, int], re.Pattern[str]]:
    from babel.dates import get_month_names

    months = {"sept": 9} | {
        name.rstrip(".").casefold(): number
        for code in reversed(MONTH_LANGUAGES)
        for width in (("wide", "abbreviated") if code == "en" else ("wide",))
        for number, name in get_month_names(width, locale=code).items()
    }
    month, day = rf"({'|'.join(sorted(months, key=len, reverse=True))})\.?", r"(\d\d?)(?:st|nd|rd|th|er|\.)?"
    year = r"(?:,? (?:de )?(\d{4}))?"
    forms = (
        r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)日?",
        r"(\d\d?)[/.](\d\d?)[/.](\d{4})",
        rf"{day} (?:of |de )?{month}(?![a-z]){year}",
        rf"{month} {day}(?![\d:a-z]){year}",
    )
    return months, re.compile(rf"(?<![\da-z])(?:{'|'.join(forms)})(?!\d)", re.IGNORECASE)


def _dates(text: str) -> Iterator[Value]:
    """A date's key holds each way to read it: 03/04/2029 has two."""
    months, pattern = _calendar()
    for match in pattern.finditer(text):
        parts = [months.get(part.casefold()) or int(part) for part in match.groups() if part] + [None]
        a, b, c = parts[:3]
        ways = (
            [(a, b, c)] if match[1] else [(c, a, b), (c, b, a)] if match[4] else [(c, b, a) if match[7] else (c, a, b)]
        )
        if ways := [way for way in ways if 1 <= (way[1] or 0) <= 12 and 1 <= (way[2] or 0) <= 31]:
            yield Value("date", match[0].rstrip("."), match.start(), tuple(ways))


def _times(text: str) -> Iterator[Value]:
    """A time's key holds each way to read it: 5:30 may be in the afternoon."""
    for match in _TIME.finditer(text):
        hour, minute = int(match[1] or match[4]), int(match[2] or match[5] or 0)
        if match[3]:
            hours = [hour % 12 + 12 * (match[3].lower() == "p")]
        else:
            hours = [hour % 24] if match[4].startswith("0") or hour > 12 else [hour, (hour + 12) % 24]
        yield Value("time", match[0], match.start(), tuple((hour, minute) for hour in hours))


def _names(text: str) -> Iterator[Value]:
    for match in _VERSION.finditer(text):
        yield Value("version", match[0], match.start(), tuple(match[0].lstrip("v").split(".")))
    for match in _IDENTIFIER.finditer(text):
        parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[+#]+", match[0])
        yield Value("identifier", match[0], match.start(), tuple(part.lower() for part in parts))


def _amounts(text: str) -> Iterator[Value]:
    for match in _AMOUNT.finditer(text):
        whole, decimals = _digits(match["figure"])
        if len(whole + decimals) > 30:
            continue
        figure = float(f"{whole}.{decimals}0")
        scale = _named(SCALES, (match["scale"] or "").strip()) or 1.0
        unit = "%" if match["percent"] else _named(CURRENCIES, match["before"] or match["after"] or "") or ""
        factor, end = 0.01 if unit == "%" else 1.0, match.end()
        if not unit and match["unit"] and (physical := _unit(match["unit"])):
            (unit, factor), end = physical, match.end("unit")
        written = text[match.start() : end].lstrip()
        negative, bound = bool(match["minus"] or match["inner"]), BOUNDS.get(match["bound"], "")
        key = (whole, decimals)
        yield Value(
            "amount",
            written,
            end - len(written),
            key,
            figure,
            10.0 ** -len(decimals),
            negative,
            scale,
            unit,
            factor,
            bound,
        )


def _digits(figure: str) -> tuple[str, str]:
    """The digits before and after the decimal mark, which is a comma in many languages."""
    grouped = re.fullmatch(r"[1-9]\d{0,2}(?:(?:,\d\d)*(?:[,\s]\d{3})+|(?:\.\d{3}){2,})", figure)
    *groups, last = re.split(r"[.,\s]", figure)
    return ("".join(groups) + last, "") if grouped or not groups else ("".join(groups), last)


def _named(spellings: dict[Any, str], word: str) -> Any:
    return next((key for key, pattern in spellings.items() if re.fullmatch(pattern, word, re.IGNORECASE)), None)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@lru_cache(maxsize=5000)
def _unit(word: str) -> tuple[str, float] | None:
    """The unit's dimension, and its size in base units."""
    import pint

    if word.lower() in NO_UNITS:
        return None
    try:
        base = _registry().Quantity(1.0, word.replace("KB", "kB")).to_base_units()
    except (pint.PintError, ValueError):
        return None
    return f"[{base.units}]", float(base.magnitude)


def _percentage(share: re.Match[str]) -> str:
    return f"{100 * COUNTS[share[1].lower()] / PARTS[share[2].lower()]:.0f}%" if share[1] else "50%"


def in_digits(text: str, language: str = "") -> str:
    """The text with its spelled numbers as figures. Scales stay words, so that "2.5 million" is left as it is."""
    from text_to_num import alpha2digit

    text = _SHARE.sub(_percentage, text)
    for code in dict.fromkeys(["en", language or language_of(text)]):
        if code in SPELLING_LANGUAGES:
            parts = re.split(r"(?i)(\b(?:[mb]illi\w+|trillions?)\b|(?<=\d )thousand)", text)
            text = "".join(part if n % 2 else alpha2digit(part, code, 0) for n, part in enumerate(parts))
    return text


@lru_cache(maxsize=2000)
def _all_values(text: str) -> tuple[Value, ...]:
    return tuple(dict.fromkeys([*values(text), *values(in_digits(text))]))


def same(one: Value, other: Value) -> bool:
    """Whether these are one value, to the rounding of the less exact, if that has two digits or more."""
    if one.kind != other.kind:
        return False
    if one.kind in ("date", "time"):
        return bool(set(one.key) & set(other.key))
    if one.kind != "amount":
        return one.key == other.key
    if (one.negative, one.bound, one.unit) != (other.negative, other.bound, other.unit):
        return False
    if not one.unit and one.scale == other.scale and one.key[1] and other.key[1] and one.figure == other.figure:
        return one.key == other.key  # 2.1 and 2.10 may be versions
    slack = max(v.step * v.scale * v.factor / 2 if v.figure >= 10 * v.step else 0 for v in (one, other))
    return math.isclose(one.amount, other.amount, abs_tol=slack)


def _changed(one: Value, other: Value, alike: bool) -> bool:
    """Whether one is the other with a detail changed. Only among `alike` words does a sign count: "fell 4%" is -4%."""
    if one.kind != other.kind or same(one, other):
        return False
    if one.kind == "identifier":
        return one.key[0] == other.key[0] or one.key[-1] == other.key[-1]
    if one.kind != "amount":
        return True
    return one.figure == other.figure and (
        (alike and one.negative != other.negative)
        or (alike and not one.unit and not other.unit and one.key != other.key and "" not in (one.key[1], other.key[1]))
        or (one.bound != other.bound and "" not in (one.bound, other.bound))
        or (one.scale != other.scale and 1 not in (one.scale, other.scale))
        or (one.unit != other.unit and one.unit in CURRENCIES and other.unit in CURRENCIES)
        or (one.unit == other.unit and one.factor != other.factor)
    )


def _possible(value: Value, text: str, alike: bool) -> bool:
    """Whether the text may hold the value, on any reading: rounded, unscaled, or as part of something longer."""
    if value.kind == "identifier":
        return bool(re.search(rf"(?i)(?<![a-z]){'[-_.: ]*'.join(map(re.escape, value.key))}s?(?![a-z])", text))
    if value.kind == "version":
        return bool(re.search(rf"(?<![\d.]){re.escape('.'.join(value.key))}(?!\d)", text))
    others = [other for other in _all_values(text) if other.kind == value.kind]
    if any(same(value, other) for other in others):
        return True
    if value.kind == "date":
        days = (a[1:] == b[1:] and None in (a[0], b[0]) for other in others for a in value.key for b in other.key)
        return not others or any(days)
    if value.kind == "time":
        return not others
    twins = [other for other in others if other.figure == value.figure]
    if twins:
        return not all(_changed(value, other, alike) for other in twins)
    digits = "".join(value.key)
    return any(_rounded(value, other) for other in others) or digits in re.findall(r"\d+", re.sub("[.,]", "", text))


def _rounded(one: Value, other: Value) -> bool:
    """Whether one could be the other rounded, or taken from a table that is in thousands or millions."""
    whole, decimals = one.key
    year = len(whole) == 4 and not decimals and 1000 < one.figure < 2200
    step = one.step if decimals or year else 10.0 ** (len(whole) - len(whole.rstrip("0") or "0"))
    shifts = [1.0, one.scale * one.factor / (other.scale * other.factor or 1)]
    shifts += [1e3, 1e6, 1e-3] if one.scale > 1 or other.scale > 1 else []
    return any(abs(one.figure - other.figure / shift) < step * 0.999 for shift in shifts if shift)


def _alike(text: str, other: str) -> bool:
    """Whether, its values apart, the text has only words that the other has."""
    for value in values(text):
        text = text.replace(value.text, " ", 1)
    return weight(terms(text) - terms(other)) < 1


def respelled(text: str, other: str) -> str:
    """The text, with each value that the other also has written as the other writes it."""
    theirs = _all_values(other)
    if (figures := in_digits(text)) != text:
        spelled = {value.key for value in values(figures)} - {value.key for value in values(text)}
        text = figures if spelled & {value.key for value in values(other)} else text
    for value in reversed(values(text)):
        twins = [twin.text for twin in theirs if same(value, twin)]
        if twins and value.text not in twins and value.kind != "identifier":
            text = text[: value.start] + twins[0] + text[value.start + len(value.text) :]
    return text


def absent(claim: str, passage: str, question: str) -> list[str]:
    """The claim's values that neither the passage nor the question has."""
    alike = _alike(claim, f"{passage} {question}")
    return [v.text for v in values(claim) if not _possible(v, f"{passage}\n{question}", alike)]


def _other_setting(answer: str, reference: str) -> tuple[str, str] | None:
    """Of code such as `retries=3`: the answer gives that name another value, or that value to another name."""
    given, wanted = ([(a, b.removesuffix(".0")) for a, b in _SETTING.findall(text)] for text in (answer, reference))
    if set(given) & set(wanted):
        return None
    for (name, value), rival in product(wanted, given):
        if rival[0] == name or (rival[1] == value and name not in answer):
            return "=".join(rival), f"{name}={value}"
    return None


def mismatch(answer: str, reference: str, question: str) -> tuple[str, str] | None:
    """A value of the answer and the reference's value that it gets wrong, where that is beyond doubt.

    A reference may hold details that weren't asked for, so an answer that has any of its values is left to the model.
    """
    if setting := _other_setting(answer, reference):
        return setting
    alike = _alike(answer, f"{reference} {question}")
    wanted = [value for value in values(reference) if not any(same(value, given) for given in values(question))]
    if any(_possible(value, answer, alike) for value in wanted):
        return None
    offered = [value for value in values(answer) if not _possible(value, f"{reference}\n{question}", alike)]
    for value in wanted:
        whole = len(value.text) > 0.6 * len(reference.strip(" ."))
        for rival in offered:
            near = _changed(rival, value, alike) and (whole or value.kind in ("amount", "identifier") or alike)
            if near or (whole and value.kind == rival.kind != "identifier" and value.unit in ("", rival.unit)):
                return rival.text, value.text
    return None

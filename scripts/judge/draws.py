"""Invented names and values. Each value comes with another way to write it, and a near miss."""

import calendar
from random import Random
from typing import NamedTuple

FIRST = (
    "Maya Jonas Priya Carlos Ingrid Wei Fatima Liam Noor Elena Kofi Hana Victor Sofia Arjun Greta Tomas Aiko".split()
)
SYLLABLES = "bar cor del fen gal hol ix jun kel lor mar nor os pel quin ros sal tor ul ven wick yar zen a o i".split()
VERBS = "get set read write load sync purge build list check start stop".split()
NOUNS = "queue batch cache retry token index shard user file page pool lock node task host path size".split()
WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "yen"}
UNITS = {
    "duration": {"seconds": "s", "minutes": "min", "hours": "h", "days": "days", "weeks": "weeks", "months": "months"},
    "bytes": {"KB": "kilobytes", "MB": "megabytes", "GB": "gigabytes", "TB": "terabytes"},
    "measure": {"mg": "milligrams", "g": "grams", "kg": "kilograms", "mcg": "micrograms"},
    "length": {"km": "kilometres", "miles": "mi", "m": "metres"},
}
BOUNDS = [(">", "above", "<"), ("<", "less than", ">"), ("at least", "≥", "at most"), ("under", "below", "over")]


class Value(NamedTuple):
    text: str
    same: str
    wrong: str


def name(rng: Random) -> str:
    return "".join(rng.sample(SYLLABLES, rng.choice([2, 2, 3]))).capitalize()


def near(rng: Random, number: int) -> int:
    return rng.choice([number + rng.randint(1, 9), number * 10, number * 2, number + rng.randint(10, 60)])


def draw(rng: Random, kind: str) -> Value:
    """A value of this kind, or one of the choices in it that slashes divide."""
    if "/" in kind:
        right, wrong = rng.sample(kind.split("/"), 2)
        return Value(right, right, wrong)
    if kind in ("date", "time", "year"):
        return _moment(rng, kind)
    if kind in ("person", "place", "identifier", "command", "code", "version"):
        return _named(rng, kind)
    return _quantity(rng, kind)


def _quantity(rng: Random, kind: str) -> Value:
    n = rng.choice([rng.randint(2, 12), rng.randint(13, 99), rng.randint(100, 900)])
    decimal, other = rng.randint(11, 299) / 10, rng.randint(300, 499) / 10
    sign, rival = rng.sample(list(CURRENCIES), 2)
    if kind in UNITS:
        unit, wrong = rng.sample(list(UNITS[kind]), 2)
        miss = rng.choice([f"{n} {wrong}", f"{near(rng, n)} {unit}"])
        return Value(f"{n} {unit}", f"{n} {UNITS[kind][unit]}", miss)
    if kind == "money":
        return Value(f"{sign}{n}", f"{n} {CURRENCIES[sign]}", rng.choice([f"{rival}{n}", f"{sign}{near(rng, n)}"]))
    if kind == "amount":
        scale, wrong = rng.sample(["million", "billion"], 2)
        miss = rng.choice([f"{sign}{decimal} {wrong}", f"{sign}{other} {scale}"])
        return Value(f"{sign}{decimal} {scale}", f"{sign}{decimal}{scale[0].upper()}", miss)
    if kind == "percent":
        return Value(f"{decimal}%", f"{decimal} per cent", f"{rng.choice([other, round(decimal + 0.3, 1)])}%")
    if kind == "signed":
        figure, opposite = rng.sample([decimal, -decimal], 2)
        return Value(f"{figure}%", f"{figure} percent", f"{opposite}%")
    if kind == "bound":
        return Value(*(f"{word} {n}" for word in rng.choice(BOUNDS)))
    n = rng.randint(1025, 30000) if kind == "port" else n
    return Value(str(n), WORDS[n] if n < len(WORDS) else str(n), str(near(rng, n)))


def _moment(rng: Random, kind: str) -> Value:
    year, (day, month) = rng.randint(1890, 2040), rng.sample(range(1, 12), 2)
    if kind == "year":
        return Value(str(year), str(year), str(year + rng.choice([-10, -2, -1, 1, 3, 20])))
    if kind == "time":
        forms = rng.sample([f"{day} pm", f"{day + 12}:00", f"{day}:00 p.m."], 2)
        return Value(forms[0], forms[1], rng.choice([f"{day} am", f"{month} pm", f"{day + 12}:30"]))
    forms = rng.sample(["{d} {name} {y}", "{name} {d}, {y}", "{y}-{m:02}-{d:02}"], 2)
    miss = rng.choice([(year, day, month), (year, month, day + 9), (year + 1, month, day), (year, month + 1, day)])
    dates = zip([*forms, rng.choice(forms)], [(year, month, day), (year, month, day), miss], strict=True)
    return Value(*(form.format(y=y, m=m, d=d, name=calendar.month_name[m]) for form, (y, m, d) in dates))


def _named(rng: Random, kind: str) -> Value:
    verb, other_verb = rng.sample(VERBS, 2)
    a, b, c, d = rng.sample(NOUNS, 4)
    if kind == "person":
        right, wrong = (f"{first} {name(rng)}" for first in rng.sample(FIRST, 2))
    elif kind == "place":
        right, wrong = name(rng), name(rng)
    elif kind == "command":
        right, wrong = f"ctl {verb} --{a}", rng.choice([f"ctl {other_verb} --{a}", f"ctl {verb} --{b}"])
    elif kind == "code":
        right, wrong = (f"{a[:2].upper()}-{number}" for number in rng.sample(range(410, 440), 2))
    elif kind == "version":
        right = f"{rng.randint(1, 9)}.{rng.randint(1, 9)}"
        wrong = rng.choice([f"{right}0", f"{right}.2", f"1{right}"])
    else:
        glue, case = rng.choice([("_", str.upper), ("_", str.lower), (".", str.lower), ("", str.title)])
        right, wrong = (glue.join(map(case, parts)) for parts in ([a, b, c], rng.choice([[a, b, d], [a, d, c]])))
    return Value(right, right, wrong)

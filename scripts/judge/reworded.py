"""Training examples in which shared words mislead, built from the model-written text in phrases/reworded.toml.

A right answer has few of the reference's words, and the wrong one beside it has most of them.
"""

import json
import tomllib
from random import Random

import invented
from draws import draw, name
from invented import ENGLISH, Examples, asserting, capital, cells, claim, dressed, facts, filled, reply
from public import Example

from rag.judges.local import pairs

PHRASES = tomllib.loads((invented.FOLDER / "reworded.toml").read_text(encoding="utf-8"))


def paraphrases(rng: Random) -> Examples:
    question, core, unasked, right, wrong = cells(rng.choice(PHRASES["answers"]))
    fuller = f"{core}{'' if unasked[0] in ',;' else ' '}{unasked}."
    reference, task = rng.choice([fuller, fuller, invented.says_more(rng, core, ""), core]), rng.random()
    if task < 0.65:
        if rng.random() < 0.2:
            reference, right = invented.says_more(rng, right, ""), core
        for answer in (right, wrong):
            yield reply(question, dressed(rng, ENGLISH, f"{answer}."), reference, answer is right)
    elif task < 0.9:
        yield claim(question, f"{right}.", pairs.answered(question, reference))
        yield claim(question, f"{wrong}.", pairs.answered(question, reference), wrong, True)
    else:
        yield reply(question, f"{right}.", "", True)
        yield asserting(right, right)


def lookalikes(rng: Random) -> Examples:
    question, passage, right, wrong = cells(rng.choice(PHRASES["lookalikes"]))
    yield reply(question, right, rng.choice([passage, passage, ""]), True)
    if rng.random() < 0.5:
        yield asserting(right, right)
        yield reply(question, wrong, rng.choice([passage, right]), False)
    else:
        yield claim(question, right, passage)
        yield claim(question, wrong, passage, wrong, True)


def refusals(rng: Random) -> Examples:
    """A reference may itself decline. Whether the answer does must not depend on that."""
    fact = facts(rng, ENGLISH)[0]
    wordings = {"refusals": rng.choice([PHRASES, ENGLISH])["refusals"]}
    declined, expected = (invented.refusal(rng, wordings, fact.question, fact.topic) for _ in range(2))
    reference = rng.choice([expected, expected, fact.stated, fact.value.text, ""])
    yield reply(fact.question, declined, reference, reference == expected, True)
    yield reply(fact.question, fact.right, expected, False) if rng.random() < 0.5 else asserting(declined)


def directions(rng: Random) -> Examples:
    question, stated, right, wrong, kind = cells(rng.choice(PHRASES["directions"]).replace("{x}", name(rng)))
    value = draw(rng, kind).text
    reference = rng.choice([value, stated.format(v=value)])
    for answer in (right, wrong):
        yield reply(question, answer.format(v=value), reference, answer is right)


def guesses(rng: Random) -> Examples:
    """Naming several rivals is no answer, though the right one is among them."""
    question, stated, _, _, kind = cells(rng.choice(PHRASES["roles"]))
    right, *rivals = dict.fromkeys(draw(rng, kind).text for _ in range(rng.randint(3, 4)))
    if rivals:
        *first, last = rng.sample([right, *rivals], len(rivals) + 1)
        opening = rng.choice(["It is either", "Possibly", "It might be", "One of", "The answer may be"])
        reference = rng.choice([right, stated.format(v=right)])
        yield reply(question, f"{opening} {', '.join(first)} or {last}.", reference, False)
        yield reply(question, rng.choice([f"It is {right}, not {rivals[0]}.", f"Probably {right}."]), reference, True)


def roles(rng: Random) -> Examples:
    """The wrong value is in the passage too, said of something else."""
    *texts, kind = cells(rng.choice(PHRASES["roles"]))
    (question, stated), (_, other) = rng.sample([texts[:2], texts[2:]], 2)
    right, wrong = draw(rng, kind).text, draw(rng, kind).text
    if right == wrong:
        return
    both = [stated.format(v=right), other.format(v=wrong), filled(rng, ENGLISH["details"])][: rng.randint(2, 3)]
    passage, form = " ".join(rng.sample(both, len(both))), rng.choice([stated, "{v}", "{v}", *ENGLISH["short"][:5]])
    if rng.random() < 0.75:
        yield claim(question, form.format(v=right), passage)
        yield claim(question, form.format(v=wrong), passage, wrong, True)
    else:
        yield reply(question, passage, rng.choice([right, both[0]]), True)
        yield reply(question, f"{stated.format(v=wrong)} {other.format(v=right)}", rng.choice([right, both[0]]), False)


def tables(rng: Random) -> Examples:
    thing, names, *described = cells(rng.choice(PHRASES["tables"]))
    columns = dict(column.split(": ") for column in rng.sample(described, rng.randint(2, 3)))
    figures = iter(map(str, rng.sample(range(2, 90), 9)))
    rows = [
        {capital(thing): row} | {column: next(figures) for column in columns}
        for row in rng.sample(names.split("/"), rng.randint(2, 3))
    ]
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    passage = rng.choice([json.dumps(rows), *["\n".join(f"| {' | '.join(line)} |" for line in lines)] * 3])
    (row, other), (column, beside) = rng.sample(rows, 2), rng.sample(list(columns), 2)
    subject, wrong = row[capital(thing)], rng.choice([row[beside], row[beside], other[column]])
    question = rng.choice([f"What is the figure for {column.lower()} of {subject}?", f"{subject}: {column.lower()}?"])
    yield claim(question, columns[column].format(r=subject, v=row[column]), passage)
    yield claim(question, columns[column].format(r=subject, v=wrong), passage, wrong, True)


def extras(rng: Random) -> Examples:
    """A passage that answers the question does not for that support whatever else is said."""
    fact, other, third, *_ = facts(rng, ENGLISH)
    passage = rng.choice([fact.stated, pairs.answered(fact.question, rng.choice([fact.stated, fact.value.text]))])
    second = invented.after("and", rng.choice([third.right, filled(rng, ENGLISH["details"])]))
    unsaid = rng.choice([other.right, f"{other.right.rstrip('.')}, {second}", filled(rng, ENGLISH["details"])])
    yield claim(fact.question, fact.right, passage)
    yield claim(fact.question, unsaid, passage, unsaid, False)


ROUNDS = {
    paraphrases: 260,
    lookalikes: 90,
    refusals: 140,
    directions: 40,
    guesses: 40,
    roles: 170,
    tables: 110,
    extras: 90,
}


def examples(seed: int) -> list[Example]:
    rng = Random(seed)
    return [example for make, rounds in ROUNDS.items() for _ in range(rounds) for example in make(rng)]

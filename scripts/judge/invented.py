"""Training examples for the hard kinds, built from the model-written text in phrases/.

Each wrong answer stands beside a right one that differs in one thing, and refusals stand beside negative facts.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from draws import Value, draw, name
from public import Example, support

from rag.judges.local import pairs
from rag.judges.local.evidence import window

Phrases = dict[str, Any]
Examples = Iterator[Example]
FOLDER = Path(__file__).with_name("phrases")
ENGLISH = tomllib.loads((FOLDER / "en.toml").read_text(encoding="utf-8"))
OTHERS = list(tomllib.loads((FOLDER / "other.toml").read_text(encoding="utf-8")).values())
MORE = ENGLISH["more"]


class Fact(NamedTuple):
    question: str
    stated: str  # as a passage or a reference has it
    right: str  # in other words
    wrong: str  # those words, with another value
    topic: str
    value: Value


def cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("|")]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def after(opening: str, text: str) -> str:
    """The text after an opening, which may leave it in the middle of a sentence."""
    common = re.match(r"(The|An?|It|You|There|We|In|All|To|If|By|No|Its|This|They)\b", text)
    inside = opening and opening[-1] not in ".!?" and common
    return f"{opening} {text[0].lower() + text[1:] if inside else text}".strip()


def language(rng: Random) -> Phrases:
    return ENGLISH if rng.random() < 0.75 else rng.choice(OTHERS)


def filled(rng: Random, templates: list[str]) -> str:
    kinds = {"p": "person", "x": "place"}
    return re.sub(r"\{(\w+)\}", lambda slot: draw(rng, kinds.get(slot[1], slot[1])).text, rng.choice(templates))


def facts(rng: Random, phrases: Phrases) -> list[Fact]:
    """A few facts about one subject."""
    lines = rng.choice(list(phrases["facts"].values())) if phrases is ENGLISH else phrases["facts"]
    subject, found = name(rng), []
    for line in rng.sample(lines, min(4, len(lines))):
        question, one, other, topic, kind = cells(line.replace("{x}", subject))
        value = draw(rng, kind)
        stated, answer = rng.choice([(one, other), (one, other), (other, one), (one, one)])
        same = value.same if phrases is ENGLISH and rng.random() < 0.4 else value.text
        right, wrong = capital(answer.format(v=same)), capital(answer.format(v=value.wrong))
        found.append(Fact(question, capital(stated.format(v=value.text)), right, wrong, topic, value))
    return found


def reply(question: str, answer: str, reference: str, correct: bool, declines: bool = False) -> Example:
    """With no reference, an answer to the question is relevant whether it is right or not."""
    labels = {"correct": correct} if reference else {"relevant": not declines}
    return Example(pairs.reply(question, answer, reference), {"declines": declines, **labels})


def claim(question: str, text: str, passage: str, wrong: str = "", contradicted: bool | None = None) -> Example:
    """`wrong` is the part of the claim that the passage doesn't support."""
    at = text.lower().rfind(wrong.lower())
    spans = [(at, at + len(wrong))] if wrong and at >= 0 else None
    example = support(question, text, window(text, question, [passage]), not wrong, spans)
    if contradicted is not None:
        example.labels["contradicted"] = contradicted
    return example


def refusal(rng: Random, phrases: Phrases, question: str, topic: str) -> str:
    return capital(rng.choice(phrases["refusals"]).format(q=question, t=topic))


def hedged(rng: Random, phrases: Phrases, question: str, topic: str, answer: str) -> str:
    """An answer with a caveat or a refusal beside it."""
    declined = refusal(rng, phrases, question, topic)
    caveat = rng.choice(phrases["caveats"]).format(t=topic)
    pivoted = after(rng.choice(phrases.get("pivots", [""])), answer)
    return rng.choice([after(caveat, answer), f"{declined} {pivoted}", f"{declined} {pivoted}", f"{answer} {declined}"])


def dressed(rng: Random, phrases: Phrases, answer: str) -> str:
    """Often the answer as it is, and otherwise with a greeting, a frame or a further detail."""
    chatter = filled(rng, phrases["chatter"])
    ways = [answer] * 4 + [f"{chatter}\n{answer}", f"{answer} {chatter}"]
    if phrases is ENGLISH:
        ways += [after(rng.choice(phrases["frames"]), answer), f"{answer} {filled(rng, phrases['details'])}"]
    return rng.choice(ways)


def says_more(rng: Random, text: str, other: str) -> str:
    tail, detail = filled(rng, ENGLISH["tails"]), filled(rng, ENGLISH["details"])
    return rng.choice(
        [f"{text.rstrip('.')}{tail}.", f"{text.rstrip('.')}{tail}.", f"{text.rstrip('.')}. {detail}", f"{text} {other}"]
    )


def single_answers(rng: Random) -> Examples:
    phrases = language(rng)
    fact, other, *_ = facts(rng, phrases)
    reference = rng.choice([fact.stated, fact.stated, fact.value.text])
    if phrases is ENGLISH and rng.random() < 0.5:
        reference = says_more(rng, capital(reference), other.stated)
    right, wrong = fact.right, fact.wrong
    if rng.random() < 0.25:
        form = rng.choice(phrases.get("short", ["{v}"]))
        right, wrong = form.format(v=fact.value.text), form.format(v=fact.value.wrong)
    elif rng.random() < 0.2:
        wrong = other.right  # true, and perhaps in the reference, but not what was asked
    for answer in (right, wrong):
        yield reply(fact.question, dressed(rng, phrases, answer), reference, answer is right)


def refusals(rng: Random) -> Examples:
    phrases = language(rng)
    fact, other, *_ = facts(rng, phrases)
    reference = rng.choice(["", "", fact.stated, fact.value.text])
    declined = refusal(rng, phrases, fact.question, fact.topic)
    if phrases is ENGLISH:
        aside = rng.choice(phrases["asides"]).format(s=other.stated)
        declined += rng.choice(["", "", "", f" {rng.choice(phrases['referrals'])}", f" {aside}"])
    yield reply(rng.choice([fact.question] * 6 + [facts(rng, ENGLISH)[0].question]), declined, reference, False, True)
    answer = rng.choice([fact.right, fact.wrong])
    said = hedged(rng, phrases, fact.question, rng.choice([fact.topic, other.topic]), answer)
    yield reply(fact.question, said, reference, answer is fact.right)


def relevance(rng: Random) -> Examples:
    phrases = language(rng)
    fact, other, *_ = facts(rng, phrases)
    short = rng.choice(phrases.get("short", ["{v}"])).format(v=fact.value.text)
    yield reply(fact.question, dressed(rng, phrases, rng.choice([fact.right, fact.stated, short])), "", True)
    beside = rng.choice([other.right, other.stated, other.stated, fact.question, filled(rng, phrases["chatter"])])
    labels = {"relevant": 0.0} | ({"declines": 0.0} if beside in other else {})
    yield Example(pairs.reply(fact.question, beside), labels)


def yes_or_no(rng: Random) -> Examples:
    phrases = language(rng)
    line = rng.choice(MORE["polar"] if phrases is ENGLISH else phrases["polar"])
    question, *wordings, topic = cells(line.replace("{x}", name(rng)))
    remark = rng.choice(MORE["neutral"]) if phrases is ENGLISH else ""

    def say(yes: bool, way: int) -> str:
        word, text = rng.choice(phrases["yes" if yes else "no"]), rng.choice(wordings[:2] if yes else wordings[2:])
        bare = phrases["yes" if yes else "no"][0]
        return [text, text, after(word, text), after(word, text), bare.rstrip("."), f"{bare} {remark}".strip()][way]

    truth, way, told = rng.random() < 0.4, rng.randrange(6), rng.randrange(6)
    reference, task = say(truth, told), rng.random()
    for yes in (True, False):
        answer = say(yes, way)
        if task < 0.5:
            yield reply(question, dressed(rng, phrases, answer), reference, yes == truth)
        elif task < 0.65:
            yield reply(question, answer, "", True)
        else:
            passage = f"{question} Answer: {reference}" if told > 1 else reference
            passage += f" {remark}" if way == 5 and told != 5 else ""
            wrong = answer.split()[0] if way > 3 else answer
            yield claim(question, answer, passage, *(() if yes == truth else (wrong, True)))
    if 0.4 < task < 0.65:
        yield reply(question, refusal(rng, phrases, question, topic), reference if task < 0.5 else "", False, True)
    if task < 0.1:  # the opening word is the answer, whatever follows
        yield reply(question, after(phrases["no" if truth else "yes"][0], say(truth, 0)), say(truth, 2), False)


def listed(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def lists(rng: Random) -> Examples:
    question, one, other, choices = cells(rng.choice(MORE["lists"]).replace("{x}", name(rng)))
    spare, *items = rng.sample(choices.split("/"), rng.randint(3, 5))
    reference = rng.choice([one.format(v=listed(items)), capital(listed(items))])
    rng.shuffle(items)
    if rng.random() < 0.7:
        bullets = rng.random() < 0.25
        for given in (items, rng.choice([items[1:], items[1:], items[:1], [spare, *items[1:]]])):
            answer = "\n".join(f"- {item}" for item in given) if bullets else other.format(v=listed(given))
            yield reply(question, answer, reference, given is items)
    else:
        passage = one.format(v=listed(items))
        yield claim(question, other.format(v=listed(items[rng.randrange(2) :])), passage)
        yield claim(question, other.format(v=listed([*items[1:], spare])), passage, spare, False)


def two_parts(rng: Random) -> Examples:
    """The same reference needs both its parts only if the question asks for both."""
    one, other, *_ = facts(rng, ENGLISH)
    question = f"{one.question[:-1]}, and {other.question[0].lower()}{other.question[1:]}"
    reference, half = f"{one.stated} {other.stated}", rng.choice([one, other])
    yield reply(question, f"{one.right} {other.right}", reference, True)
    halves = [half.right, half.right, f"{one.right} {other.wrong}", f"{one.wrong} {other.right}"]
    yield reply(question, rng.choice(halves), reference, False)
    if rng.random() < 0.6:
        yield reply(half.question, half.right, reference, True)
    else:
        answer = hedged(rng, ENGLISH, other.question, other.topic, one.right)
        yield reply(question, answer, *rng.choice([(one.stated, True), (reference, False)]))


def explanations(rng: Random) -> Examples:
    question, stated, right, unasked, wrong, remark = cells(rng.choice(MORE["explanations"]))
    fuller = rng.choice([f"{stated} {unasked}", f"{stated.rstrip('.')}; {unasked[0].lower()}{unasked[1:]}", stated])
    task = rng.random()
    if task < 0.5:
        yield reply(question, dressed(rng, ENGLISH, rng.choice([right, f"{remark} {right}"])), fuller, True)
        yield reply(question, rng.choice([wrong, f"{remark} {wrong}", remark, unasked]), fuller, False)
    elif task < 0.75:
        yield reply(question, rng.choice([stated, right, wrong, fuller]), "", True)
        yield Example(pairs.reply(question, rng.choice([remark, unasked])), {"relevant": 0, "declines": 0})
    else:
        yield claim(question, right, f"{remark} {fuller}")
        yield claim(question, wrong, f"{remark} {fuller}", wrong)


def series(rng: Random) -> Examples:
    """Several values of one kind, so that the right figure can be said of the wrong thing."""
    what, names, kind = cells(rng.choice(MORE["series"]))
    a, b, c = rng.sample(names.split("/"), 3)
    u, v, w, extra = (draw(rng, kind).text for _ in range(4))
    if len({u, v, w, extra}) < 4:
        return
    forms = ["{what} for {a} is {v}", "for {a}, {what} was put at {v}", "{a} has {v} as {what}"]
    told, form = rng.choice(forms), rng.choice(forms)

    def say(form: str, *values: tuple[str, str]) -> str:
        return capital(", while ".join(form.format(what=what, a=key, v=value) for key, value in values)) + "."

    question, task = f"What is {what} for {a}?", rng.random()
    if task < 0.3:
        reference = rng.choice([u, say(told, (a, u)), say(told, (a, u), (b, v))])
        moved = f"{capital(what)} for {a} is expected to go from {{}} to {{}}."
        right = [say(form, (a, u), (b, v)), say(form, (b, v), (a, u)), say(form, (a, u)), moved.format(w, u)]
        wrong = [say(form, (a, v), (b, u)), say(form, (b, u), (a, v)), say(form, (b, u)), moved.format(u, w)]
        way = rng.choice([0, 1, 2, 3, 3])
        yield from (reply(question, right[way], reference, True), reply(question, wrong[way], reference, False))
    elif task < 0.5:
        question = rng.choice([f"How does {what} compare between {a} and {b}?", f"Compare {what} for {a} and {b}."])
        reference = say(told, (a, u), (b, v))
        wrong = [say(form, (a, u)), say(form, (b, v)), say(form, (a, v), (b, u)), say(form, (a, u), (b, w))]
        yield reply(question, say(form, *rng.sample([(a, u), (b, v)], 2)), reference, True)
        yield reply(question, rng.choice(wrong), reference, False)
    else:
        column, second = what.removeprefix("the "), rng.choice(["previous", "target", "limit", "other"])
        rows = [
            {"name": a, column: u, second: extra},
            {"name": b, column: v, second: w},
            {"name": c, column: w, second: v},
        ]
        rng.shuffle(rows)
        keys = ["name", *rng.sample([column, second], 2)]
        table = [keys, ["---"] * 3, *([row[key] for key in keys] for row in rows)]
        prose = " ".join(say(told, (row["name"], row[column])) for row in rows)
        passage = rng.choice([json.dumps(rows), prose, *["\n".join(f"| {' | '.join(row)} |" for row in table)] * 2])
        miss, short = rng.choice([v, extra]), rng.random() < 0.2
        yield claim(question, u if short else say(form, (a, u)), passage)
        yield claim(question, miss if short else say(form, (a, miss)), passage, miss, True)


def calculations(rng: Random) -> Examples:
    """A worked sum is judged by its result, to the reference's rounding. A method with no result declines."""
    ratio, top, bottom = cells(rng.choice(MORE["ratios"]))
    firm, year, a, b = name(rng), rng.randint(2012, 2032), rng.randint(200, 9000), rng.randint(900, 9000)
    question = f"What is {firm}'s {ratio} for FY{year}? " + rng.choice(
        ["", "Round to two decimals.", "Use the statements."]
    )
    method = f"The {ratio} is {top} divided by {bottom}."
    lack = rng.choice(["does not include", "doesn't give", "has no figure for", "is missing"])
    lacking = f"The information provided {lack} {bottom} for FY{year}."
    shown = rng.choice([lambda x: f"{x:.2f}", lambda x: f"{x:.1%}"])
    reference = rng.choice([shown(a / b), shown(a / b), f"{firm}'s {ratio} was {shown(a / b)} in FY{year}.", ""])
    opening = rng.choice([method, method, "", f"The {ratio} is not stated directly, but we can work it out.", lacking])
    right = rng.random() < 0.5
    used = b if right else round(b * rng.choice([0.5, 0.7, 0.85, 1.2, 1.6]))
    steps = f"{capital(top)}: ${a:,} million\n{capital(bottom)}: ${used:,} million\n{a:,} / {used:,} = {a / used:.4f}"
    result = f"{rng.choice(['Therefore, the', 'So the', 'The'])} {ratio} for FY{year} is {shown(a / used)}."
    if right or shown(a / used) != shown(a / b):
        worked = rng.choice([f"{opening}\n{steps}\n{result}"] * 2 + [f"{result}\n{steps}"])
        yield reply(question, worked, reference, right)
    if rng.random() < 0.6:
        known = f"We know that {top} came to ${a:,} million."
        stuck = rng.choice([f"Without it, the {ratio} cannot be calculated.", *ENGLISH["referrals"][3::3]])
        parts = rng.choice([[method, lacking, stuck], [lacking, method, stuck], [method, known, lacking, stuck]])
        yield reply(question, " ".join(parts), reference, False, True)


def grounding(rng: Random) -> Examples:
    phrases = language(rng)
    fact, *others = facts(rng, phrases)
    question = rng.choice([fact.question] * 4 + [""])
    around = [other.stated for other in others[: rng.randint(0, 3)]]
    passage = " ".join(rng.sample([fact.stated, *around], len(around) + 1))
    right, wrong, way = fact.right, fact.wrong, rng.random()
    if question and rng.random() < 0.25:
        form = rng.choice(phrases.get("short", ["{v}"]))
        right, wrong = form.format(v=fact.value.text), form.format(v=fact.value.wrong)
    if question and rng.random() < 0.25:
        passage = f"{question} Answer: {rng.choice([fact.value.text, passage])}"
    elif way > 0.9 and around:
        right = f"{right} {others[0].right}"
    yield claim(question, right, passage)
    if way < 0.45:
        yield claim(question, wrong, passage, fact.value.wrong, True)
    elif way < 0.65:
        absent = rng.choice([others[0].stated, " ".join(around) or fact.question, fact.question])
        yield claim(question, right, absent, fact.value.text, False)
    elif way < 0.85 and phrases is ENGLISH:
        tail = filled(rng, phrases["tails"])
        yield claim(question, f"{right.rstrip('.')}{tail}.", passage, tail.strip(",; "), False)
    else:
        unsaid = filled(rng, phrases["details"]) if phrases is ENGLISH else facts(rng, rng.choice(OTHERS))[0].wrong
        yield claim(question, unsaid, passage, unsaid, False)


def asserting(text: str, asserted: str = "") -> Example:
    """A sentence, of which only the end, `asserted`, is a claim."""
    return Example(pairs.sentence(text), {}, {"asserted": [(len(text) - len(asserted), len(text))] if asserted else []})


def claims_or_not(rng: Random) -> Examples:
    phrases = language(rng)
    fact, other, *_ = facts(rng, phrases)
    polar = cells(rng.choice(MORE["polar"] if phrases is ENGLISH else phrases["polar"]).replace("{x}", name(rng)))
    word = rng.choice(phrases["yes"][:2] + phrases["no"][:2])
    short = rng.choice([fact.value.text, capital(fact.value.text) + ".", word.rstrip(",")])
    text = rng.choice([fact.right, fact.stated, rng.choice(polar[1:5]), polar[3], after(word, polar[3]), short])
    yield asserting(text, text)
    declined = refusal(rng, phrases, fact.question, fact.topic)
    idle = [filled(rng, phrases["chatter"])] * 4 + [declined] * 3
    yield asserting(rng.choice([*idle, rng.choice(phrases.get("referrals", idle))]))
    if rng.random() < 0.5:
        opening = rng.choice(phrases["caveats"] + phrases.get("frames", [])).format(t=other.topic)
        if phrases is ENGLISH and rng.random() < 0.3:
            opening = declined.rstrip(".") + rng.choice([", but", "; however,", ", though"])
        yield asserting(after(opening, fact.right), fact.right)
    elif rng.random() < 0.3:
        item = rng.choice([text, fact.right, rng.choice(cells(rng.choice(MORE["lists"]))[3].split("/"))])
        yield asserting(f"{rng.choice(ENGLISH['headings'])}: {item}", item)
        yield asserting(f"{rng.choice(ENGLISH['source_headings'])}: {filled(rng, ENGLISH['titles'])}")


ROUNDS = {
    single_answers: 520,
    refusals: 420,
    relevance: 260,
    yes_or_no: 380,
    lists: 130,
    two_parts: 90,
    explanations: 110,
    series: 300,
    calculations: 130,
    grounding: 480,
    claims_or_not: 520,
}


def examples(seed: int, share: float = 1.0) -> list[Example]:
    rng = Random(seed)
    return [example for make, rounds in ROUNDS.items() for _ in range(round(rounds * share)) for example in make(rng)]

"""Our own engine: single questions from facts, and multi-hop ones from two that are related."""

import math
from collections import Counter
from dataclasses import dataclass

from rag.experiments.generate.facts import Fact, Facts
from rag.experiments.generate.record import Candidate
from rag.experiments.generate.writing import SINGLE, UNANSWERABLE, Writer, continued, opening

SPECIFIC, ABSTRACT = "multi_hop_specific", "multi_hop_abstract"
ROUNDS = 20
PARTNERS_TRIED = 3
SURPLUS = 1.3  # facts drawn for each question still wanted


@dataclass
class Half:
    fact: Fact
    row: Candidate
    tries: int = 0

    @property
    def type(self) -> str:
        return ABSTRACT if self.fact.abstract else SPECIFIC


def compose(writer: Writer, facts: Facts, wanted: dict[str, int]) -> list[Candidate]:
    """Round by round, until there are enough or the facts run out. A half that finds no partner can be a single."""
    done: list[Candidate] = []
    waiting: list[Half] = []
    spare: list[Half] = []
    for _ in range(ROUNDS):
        short = Counter(wanted) - Counter(row.type for row in done) - Counter(half.type for half in waiting)
        partners = {}
        for half in waiting:
            half.tries += 1
            if partner := facts.partner(half.fact, writer.filters.embed):
                partners[partner] = half
        fresh = [
            *facts.draw(False, math.ceil(SURPLUS * (short[SPECIFIC] + max(short[SINGLE] - len(spare), 0)))),
            *facts.draw(True, math.ceil(SURPLUS * short[ABSTRACT])),
        ]
        if not (waiting or fresh):
            break
        asked = writer.ask_about([*partners, *fresh])
        pairs = [(half, Half(fact, asked[fact])) for fact, half in partners.items() if fact in asked]
        joined = [_joined(writer, *pair) for pair in pairs]
        writer.written += joined
        done += writer.filters.by_hops(joined)
        spare += [first for (first, _), row in zip(pairs, joined, strict=True) if row.dropped]
        unpaired = [half for half in waiting if all(half is not first for first, _ in pairs)]
        waiting = [half for half in unpaired if half.tries < PARTNERS_TRIED and half in partners.values()]
        spare += [half for half in unpaired if half not in waiting]
        for half in (Half(fact, asked[fact]) for fact in fresh if fact in asked):
            taken = [*(row.type for row in done), *(other.type for other in waiting)].count(half.type)
            (waiting if taken < wanted[half.type] else spare).append(half)
    left = {half.fact: half for half in [*spare, *waiting]}
    done += _from_spares(writer, facts, left, Counter(wanted) - Counter(row.type for row in done))
    # Single questions make up for multi-hop ones that could not be had.
    for half in list(left.values())[: sum(wanted.values()) - wanted[UNANSWERABLE] - len(done)]:
        half.row.question = continued(_opening(writer, half), half.row.question)
        done.append(half.row)
    return done + _unanswerable(writer, facts, wanted[UNANSWERABLE])


def _from_spares(writer: Writer, facts: Facts, left: dict[Fact, Half], short: Counter[str]) -> list[Candidate]:
    """Joins halves that are already written, the scarce abstract ones first, and takes them out of `left`."""
    done = []
    for half in sorted(left.values(), key=lambda half: not half.fact.abstract):
        to_spare = len(left) > short.total() - short[UNANSWERABLE]
        if not (to_spare and half.fact in left and short[half.type]):
            continue
        if other := facts.nearest(half.fact, writer.filters.embed, left.__contains__):
            writer.written.append(row := _joined(writer, half, left[other]))
            if writer.filters.by_hops([row]):
                done.append(row)
                short[half.type] -= 1
                del left[half.fact], left[other]
    return done


def _opening(writer: Writer, half: Half) -> str:
    return opening(half.row.question, writer.filters.corpus.documents[half.fact.document])


def _joined(writer: Writer, first: Half, second: Half) -> Candidate:
    leads = [_opening(writer, half) for half in (first, second)]
    then = continued(leads[1] * (leads[1] != leads[0]), second.row.question)
    return Candidate(
        type=first.type,
        question=continued(continued(leads[0], first.row.question).rstrip("?") + ", and ", then),
        answer=f"{first.row.answer.rstrip('.')}. {second.row.answer}",
        citations=[first.fact.citation, second.fact.citation],
        persona=first.row.persona,
    )


def _unanswerable(writer: Writer, facts: Facts, wanted: int) -> list[Candidate]:
    done: list[Candidate] = []
    for _ in range(ROUNDS):
        if drawn := facts.draw(False, 2 * (wanted - len(done))):
            done += writer.ask_beyond(drawn)
    return done[:wanted]

"""The reasons why a difference between two runs may not be the systems' own."""

from collections.abc import Mapping, Sequence

from rag.analysis.changes import bars_of, judge_of
from rag.analysis.intervals import mean_of
from rag.analysis.pairing import Match, PairedScores, unevenly_read, unmatched
from rag.analysis.rows import direction, value_of
from rag.metrics.criteria.recorded import faults, redefined, required_of
from rag.records.schema import Item, Record
from rag.rounding import number, percent

VISIBLE = 0.005  # a smaller change does not show in two decimals


def caveats(
    a: Record, b: Record, matches: Sequence[Match], scores: Mapping[str, PairedScores], as_labelled: bool
) -> list[str]:
    """`scores` are those of the metrics that are compared."""
    found = []
    if a.provenance.test_set_hash != b.provenance.test_set_hash:
        sets = (f"{side.test_set} {side.test_set_hash[:8]}".strip() for side in (a.provenance, b.provenance))
        found.append(f"The runs used different test sets: {' and '.join(name or 'unknown' for name in sets)}.")
    if judge_of(a) != judge_of(b):
        found.append(f"The runs had different judges: {judge_of(a) or 'none'} and {judge_of(b) or 'none'}.")
    if bars_of(a) != bars_of(b):
        found.append("The runs were labelled under different [pass] settings.")
    found += [f"The definition of the criterion {name} changed between the runs." for name in redefined(a, b)]
    if required_of(a) != required_of(b):
        found.append("The runs were labelled under different required criteria.")
    if edited := sum(_demands(first[0]) != _demands(second[0]) for first, second in matches):
        found.append(f"In {edited} of the pairs, must_contain or must_not_contain changed between the runs.")
    found += [f"In the {side} run: {fault}" for side, run in (("first", a), ("second", b)) for fault in faults(run)]
    if unpaired := _unpaired(a, b, matches):
        found.append(
            f"Only {len(matches)} of {len(matches) + unpaired} questions are paired. "
            "The rest are missing from one run, or differ in their text or reference."
        )
    if mixed := sum(map(unevenly_read, matches)):
        remedy = "" if as_labelled else ", so the judge's labels count for both"
        found.append(f"In {mixed} of the pairs a reviewer gave one label and the rule gave the other{remedy}.")
    errors = [sum(item.error is not None for item in record.items) for record in (a, b)]
    if any(errors):
        found.append(
            f"{errors[0]} rows of the first run and {errors[1]} of the second ended in an error. "
            "They count against the pass rate, and have no other score."
        )
    lost = [sum(item.judge_error is not None for item in record.items) for record in (a, b)]
    if any(lost):
        found.append(f"The judge failed on {lost[0]} rows of the first run and {lost[1]} of the second.")
    if flattered := [text for metric, paired in scores.items() if (text := _flattered(matches, metric, paired))]:
        found.append(
            f"A mean may look better just because more rows went unscored: {'; '.join(flattered)}. "
            "The questions scored in both runs show no clear gain."
        )
    if unscored := [
        metric for metric, (paired, _) in scores.items() if not paired.n and _in_either_run(matches, metric)
    ]:
        found.append(f"Not compared, as no question has the score in both runs: {', '.join(unscored)}.")
    return found


def _unpaired(a: Record, b: Record, matches: Sequence[Match]) -> int:
    """A question that was edited is left over in both runs, and counts once."""
    return len({item.question_id for record in (a, b) for item in unmatched(record, matches)})


def _share_scored(matches: Sequence[Match], metric: str, side: int) -> float:
    scored = [value_of(item, metric) is not None for rows in matches for item in rows[side]]
    return sum(scored) / max(1, len(scored))


def _flattered(matches: Sequence[Match], metric: str, scores: PairedScores) -> str:
    """Words for a mean that improved as rows went unscored, if the pairs bear out less than half of the gain."""
    share_a, share_b = (_share_scored(matches, metric, side) for side in (0, 1))
    if not 0 < share_b < share_a:
        return ""
    a, b = (mean_of((item for rows in matches for item in rows[side]), metric).mean for side in (0, 1))
    first, second = scores
    paired = second.minus(first).as_change().mean if first.n else 0
    gain = (b - a) * direction(metric)
    if gain < VISIBLE or paired * direction(metric) >= gain / 2:
        return ""
    before, after = number(a, digits=3), number(b, digits=3)  # this stands above the gates, where 0.897 is not 0.90
    return f"{metric} went from {before} on {percent(share_a)} of the rows to {after} on {percent(share_b)}"


def _in_either_run(matches: Sequence[Match], metric: str) -> bool:
    return any(_share_scored(matches, metric, side) for side in (0, 1))


def _demands(item: Item) -> tuple[object, object]:
    return item.must_contain, item.must_not_contain

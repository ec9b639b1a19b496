"""A gate's check, in words."""

from rag.analysis.rows import listed
from rag.gates.bars import GateResult
from rag.rounding import digits_beside
from rag.views.wording import about, level, name, step, with_interval

SPENDING = {
    "seconds": "mean seconds for a question",
    "seconds_p95": "seconds for a question, at the 95th percentile,",
    "cost": "the system's cost for the run",
}
ON_QUESTIONS = ("no_new_failures", "must_pass")


def condition(check: GateResult) -> str:
    """Such as "faithfulness at least 0.9"."""
    bar = check.bar
    moves = "falls" if bar.side > 0 else "rises"
    demand = {
        "min": f"at least {bar.value:g}",
        "max": f"at most {bar.value:g}",
        "max_drop": f"{moves} by at most {bar.value:g} from the baseline",
        "no_fall": "not clearly worse than the baseline",
    }
    scope = f" on {bar.type} questions" if bar.type else ""
    if bar.kind == "no_new_failures":
        return f"no new failures{scope}"
    if bar.kind == "must_pass":
        return f"{listed(bar.ids)} must pass"
    return f"{SPENDING.get(bar.metric) or name(bar.metric)}{scope} {demand[bar.kind]}"


def measured(check: GateResult) -> str:
    mean, low, high, n = check.estimate
    questions = _questions(n)
    if check.bar.kind in ON_QUESTIONS:
        which = " that passed before" if check.bar.relative else ""
        return f"{len(check.failing)} failing, of {questions}{which}"
    if not n:
        return "nothing"
    if check.bar.metric in SPENDING:
        return f"{mean:.4g} on {questions}"
    return f"{with_interval(mean, low, high, check.bar.relative, _digits(check))} on {questions}"


def _digits(check: GateResult) -> int:
    return digits_beside(check.bar.line, *check.estimate[:3])


def _questions(n: int) -> str:
    return "1 question" if n == 1 else f"{n} questions"


def shortfall(check: GateResult) -> str:
    """Why a check is no go, in a sentence or two that need no table."""
    bar, (mean, low, high, n) = check.bar, check.estimate
    if not n or bar.kind in ON_QUESTIONS or bar.metric in SPENDING:
        return f"The gate is “{condition(check)}”. Measured: {measured(check)}. {reason(check)}"
    written = step if bar.relative else level
    value, least, most, line = (written(bar.metric, each, _digits(check)) for each in (mean, low, high, bar.line))
    scope = f" on “{name(bar.type)}” questions" if bar.type else ""
    found = f"The {name(bar.metric)}{scope} is {value}"
    if bar.relative:
        found = f"The change in {name(bar.metric)}{scope} since the baseline is {value}"
    limit = f"the {'bar' if bar.side > 0 else 'limit'} is {line}"
    if check.held or bar.on == "mean":
        return " ".join([f"{found}, and {limit}.", *check.held])
    if check.verdict == "no-go":
        return f"{found}, and {limit}. Its whole 95% interval, {least} to {most}, falls on the wrong side."
    return f"{found}, but with {_questions(n)} it could be anywhere from {least} to {most}, and {limit}."


def reason(check: GateResult) -> str:
    if check.held:
        return " ".join(check.held)
    if check.bar.kind in ON_QUESTIONS:
        return f"Failing: {listed(check.failing)}." if check.failing else "None of them fails."
    if check.unchanged:
        return "Every row is the same as in the baseline."
    if check.bar.on == "mean":
        figure = "It" if check.bar.metric in SPENDING else "The mean"
        return f"{figure} {'meets' if check.verdict == 'go' else 'misses'} the bar. No interval is used."
    if check.verdict == "no-go":
        return "The whole interval misses the bar."
    if check.verdict == "go":
        shown = check.bar.kind != "no_fall"
        return "The whole interval clears the bar." if shown else "No fall is shown. A max_drop would rule one out."
    if not check.needed:
        return "The mean is on the bar, so more questions would not settle it."
    leaning = "clears" if check.bar.is_cleared_by(check.estimate.mean) else "misses"
    return f"The mean {leaning} the bar, but the interval spans it. To tell would take {about(check.needed)} questions."

"""A gate's check, in words."""

from rag.analysis.gates import Check
from rag.views.wording import about, name, with_interval


def condition(check: Check) -> str:
    """Such as "faithfulness at least 0.9"."""
    bar = check.bar
    moves = "falls" if bar.side > 0 else "rises"
    demand = {
        "min": f"at least {bar.value:g}",
        "max": f"at most {bar.value:g}",
        "max_drop": f"{moves} by at most {bar.value:g} from the baseline",
        "no_fall": "not clearly worse than the baseline",
    }
    return f"{name(bar.metric)}{f' on {bar.type} questions' if bar.type else ''} {demand[bar.kind]}"


def measured(check: Check) -> str:
    mean, low, high, n = check.estimate
    return f"{with_interval(mean, low, high, check.bar.relative)} on {n} question{'s' * (n != 1)}" if n else "nothing"


def reason(check: Check) -> str:
    if check.held:
        return " ".join(check.held)
    if check.verdict == "no-go":
        return "The whole interval misses the bar."
    if check.verdict == "go":
        shown = check.bar.kind != "no_fall"
        return "The whole interval clears the bar." if shown else "No fall is shown. A max_drop would rule one out."
    if not check.needed:
        return "The mean is on the bar, so more questions would not settle it."
    leaning = "clears" if (check.estimate.mean - check.bar.line) * check.bar.side > 0 else "misses"
    return f"The mean {leaning} the bar, but the interval spans it: it would take {about(check.needed)} questions."

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag.judges.local.claims import split_claims
from rag.judges.local.refusals import declines
from rag.judges.local.words import figures, is_english


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("Prices rose by 2.5%, but wages fell sharply.", ["Prices rose by 2.5%.", "Wages fell sharply."]),
        ("The buffer was raised. It is now 2%.", ["The buffer was raised.", "The buffer is now 2%."]),
        ("The risks are:\n- cyber\n- climate", ["The risks are: cyber", "The risks are: climate"]),
        ("Sure! Based on the passages, debt fell [1]. Hope this helps.", ["Debt fell."]),
        ("Dr. Lee said salt and pepper were dear.", ["Dr. Lee said salt and pepper were dear."]),
        ("The Governor said that rents rose.\n\nSource: 1 May 2031: Housing", ["Rents rose."]),
        ("Rents rose. The documents don't say by how much.", ["Rents rose."]),
        ("No.", ["No."]),
        ("Inflation fell to 2% and unemployment rose to 5%.", ["Inflation fell to 2%.", "Unemployment rose to 5%."]),
        (
            "Rents, which rose in May, are high and will stay so.",
            ["Rents rose in May.", "Rents are high.", "Rents will stay so."],
        ),
        ("When rates rose, banks and insurers were hit.", ["When rates rose, banks and insurers were hit."]),
        ("It fell because food and energy prices were low.", ["It fell because food and energy prices were low."]),
        ("I apologise for the confusion. Keep in mind that rents rose.", ["Rents rose."]),
    ],
)
def test_splitting(text, claims):
    assert split_claims(text) == claims


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I don’t know.",
        "I'm sorry, but I couldn't find that in the provided context.",
        "The passages discuss housing, but they do not mention the buffer.",
        "There is no information about gold in the documents.",
        "Unable to answer based on given passages.",
        "unanswerable",
    ],
)
def test_refusals(answer):
    assert declines(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "No, rates did not rise.",
        "No.",
        "The Governor said that nobody knows where tariffs will settle.",
        "It was 2%. The documents do not say why.",
        "I'm not sure, but it was about 3%.",
        "Many households were unable to find a home.",
    ],
)
def test_answers_that_sound_like_refusals(answer):
    assert not declines(answer)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.text()
    | st.lists(st.sampled_from(["It ", "was ", "; ", ", and ", "- ", ":\n", "1. ", "but ", "I don't know", "²"])).map(
        "".join
    )
)
def test_any_text_is_read_without_a_crash(text):
    assert all(claim.strip() for claim in split_claims(text))
    assert declines(text) in (True, False)


def test_a_figure_is_the_same_however_it_is_written():
    assert (
        figures("1,200.50% of €3bn, six times")
        == figures("1200.5 per cent of 3 billion, 6 times")
        != figures("3 million")
    )


def test_languages():
    assert all(map(is_english, ["Paris", "Los Angeles and Las Vegas are in the west.", "3.2%"]))
    assert not any(
        map(
            is_english,
            ["利率上升了。", "Les taux sont en hausse dans la zone euro.", "Die Zinsen sind nicht gestiegen."],
        )
    )

import pytest

from rag.corpus import locate

TEXT = "The levy rose.  The levy is the Bank’s “main tool”, and\n\nit raised 1.5 million in the café trade by 2031."


@pytest.mark.parametrize(
    ("passage", "found"),
    [
        ("The levy rose.", "The levy rose"),
        ('the bank\'s "MAIN tool", and it', "the Bank’s “main tool”, and\n\nit"),
        ("The levy … main tool", "The levy is the Bank’s “main tool"),
        ("it raised...cafe trade", "it raised 1.5 million in the café trade"),
        ("levy rose [...] raised . . . trade", TEXT[4:-9]),
        ("raised 1.5million inthe", "raised 1.5 million in the"),
    ],
)
def test_a_quotation_is_found(passage, found):
    assert TEXT[slice(*locate(passage, TEXT))] == found


@pytest.mark.parametrize(
    "passage", ["", " … ", "The levy fell", "trade … The levy", "raised 15 million", "5 million", "raised 1", "by 203"]
)
def test_a_wrong_quotation_is_not_found(passage):
    assert locate(passage, TEXT) is None


def test_whole_words_are_preferred():
    assert locate("rate", "A separate rate.") == (11, 15)


@pytest.mark.parametrize(
    "link",
    [
        "[mooring fee](../fees_(2031).md#top)",
        '[mooring fee](x "Fees")',
        "[mooring fee][1]",
        "<a href=x>mooring fee</a>",
    ],
)
@pytest.mark.parametrize("passage", ["The mooring fee is 40", "The [mooring fee](other.md) is 40"])
def test_a_quotation_may_span_a_link(link, passage):
    text = f"Welcome. The {link} is 40 euros."
    assert text[slice(*locate(passage, text))] == f"The {link} is 40"

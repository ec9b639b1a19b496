import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from rag import compare
from rag.records.schema import FAIL_GENERATION, PASS, Chunk, Citation
from rag.report_file import Report
from rag.views import tables
from rag.views.cards import card, marked
from rag.views.terminal import text_card
from tests.analysis.made_up import TEXT, full_run, item, run

MARKUP = "<script>alert(1)</script> {{< env HOME >}} $x$ \\(y\\)\n\n```\n`z` **b** [a](b) @cite"


def page(html):
    return BeautifulSoup(html, "html.parser")


def test_a_card_marks_the_passage_links_its_source_and_names_each_verdict():
    made = full_run(3)
    row = next(row for row in made.items if row.annotation.label == PASS)
    shown = page(card(row, made.record))
    assert [mark.text for mark in shown.select(".rag-text mark")] == ["It held the rate at two per cent."]
    assert shown.select_one(".rag-chunk a")["href"] == "https://bank.test/1"
    assert "✓ supported" in shown.select_one(".rag-claim.rag-supported").text
    assert shown.select_one(".rag-claim q").text == "It held the rate at two per cent."
    assert "PASS, by the judge" in shown.text


@pytest.mark.parametrize("show", [card, text_card])
def test_a_card_explains_what_is_missing(show):
    marker = "⟦The bank met in … it rose for lunch | a.txt | 0-78 | 0123abcd⟧"
    row = item(answer=marker, chunks=None, scores={"f1": None}, undefined={"f1": "no reference"}, error="timed out")
    shown = show(row, run(row).record)
    assert all(words in shown for words in ("does not report its chunks", "no reference", "timed out"))
    assert "The bank met in … it rose for lunch" in shown and "copied from a.txt is elided" in shown
    assert "0123abcd" not in shown


@pytest.mark.parametrize("show", [card, text_card])
def test_a_blind_card_does_not_depend_on_anything_judged(show):
    made = full_run(2)
    row = made.items[0]
    judged = item(label=FAIL_GENERATION, by="model", rule=PASS, abstained=True, scores={"f1": 0.123})
    fields = {name: getattr(judged, name) for name in ("annotation", "proposal", "abstained", "scores", "claims")}
    other = row.model_copy(update=fields)
    assert show(row, made.record, blind=True) == show(other, made.record, blind=True)
    assert show(row, made.record) != show(other, made.record)


def test_markup_stays_text_in_every_view():
    verdict = {"label": "supported", "score": 1, "evidence": MARKUP, "reason": MARKUP}
    row = item(
        MARKUP,
        **dict.fromkeys(("question", "type", "answer", "expected_answer", "source_passage", "error"), MARKUP),
        source_document="a",
        chunks=[{"document": MARKUP, "text": MARKUP, "header": MARKUP}],
        claims={"answer": [{"text": MARKUP, "other": verdict}]},
        scores={MARKUP: None, "source_hit": 0},
        undefined={MARKUP: MARKUP},
    )
    made = run(row, judge=MARKUP, documents={"a": {"title": MARKUP, "url": "javascript:alert(1)"}})
    documents = tables.documents(made.record.provenance.documents, [row])
    for view in (made.show(), made.summary("type"), compare(made, run(row)), tables.interference(made), documents):
        html = str(view.html())
        assert not re.search(r"<script|\{\{|[$`\\*@]|javascript:", html)
        assert MARKUP in page(html).text


def test_an_answer_cannot_redraw_the_terminal():
    row = item(answer="\x1b[2Jcleared\r\x9b")
    assert not re.search("[\x1b\r\x9b]", text_card(row, run(row).record))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 120), st.integers(0, 120)), max_size=4))
def test_exactly_the_cited_characters_are_marked(spans):
    chunk = Chunk(document="a", start=20, end=20 + len(TEXT), text=TEXT)
    pieces = marked(chunk, [Citation(document=name, start=start, end=end) for name, start, end in spans])
    expected = [any(name == "a" and a <= at < b for name, a, b in spans) for at in range(chunk.start, chunk.end)]
    assert "".join(text for text, _ in pieces) == TEXT
    assert [cited for text, cited in pieces for _ in text] == expected


def test_the_unsupported_words_are_marked_in_the_answer_itself():
    def claim(text, label, *words):
        return {"text": text, "context": {"label": label, "score": 0, "unsupported_words": words}}

    claims = [
        claim("It is 4 euro.", "supported"),
        claim("A van pays 4 <b>, not 40.", "unsupported", "4 <b>"),
        claim("Bikes go free.", "contradicted"),
        claim("The toll is paid to Robin.", "unsupported", "Robin"),
    ]
    answer = "It is 4 euro. A van pays 4 <b>, not 40. Bikes go free. Pay Robin."
    made = run(item(answer=answer, claims={"answer": claims}, judge_error="the judge failed: HTTP 500"))
    page = BeautifulSoup(made.show().html(), "html.parser")
    assert page.select_one(".rag-answer").text == answer and "HTTP 500" in page.text
    assert [mark.text for mark in page.select(".rag-answer mark")] == ["4 <b>", "Bikes go free.", "Robin"]
    assert "<mark" not in made.show(blind=True).html()


def test_a_card_a_summary_and_the_report_open_with_the_label_and_four_scores():
    made = full_run(3)
    row, ragas = made.items[0], ["faithfulness", "answer relevancy", "context precision", "context recall"]
    shown = page(card(row, made.record))
    assert shown.select_one(".rag-fields > b").text == "Label"
    assert [score.contents[0].strip() for score in shown.select(".rag-score")] == ragas
    printed = text_card(row, made.record)
    assert printed.index("Label") < printed.index("context_recall") < printed.index("Reference")
    assert "readability" not in printed and "readability" in text_card(row, made.record, all_scores=True)
    ragas[1] += " (answerable)"
    first, rest = page(made.summary().html()).select("table")
    assert [cell.text for cell in first.select("td:first-child")] == ["pass rate", *ragas]
    assert rest.find_parent("details") and "readability" in rest.text
    assert "readability" not in repr(made.summary()) and "readability" in repr(made.summary(all_scores=True))
    assert [score.contents[1].strip() for score in page(Report(made).html()).select(".scores li")] == ragas


def test_a_run_without_the_ragas_scores_opens_with_those_that_it_has():
    made = run(item(scores={"faithfulness": None, "reciprocal_rank": 0.5, "source_hit": 1}))
    assert [row[0] for row in made.summary().rows[:3]] == ["pass rate", "source hit", "reciprocal rank"]
    assert "source hit" in page(made.show().html()).select_one(".rag-score").text


def test_a_card_of_a_ceiling_is_not_headed_as_its_phase():
    made = run(item(), phase=3)
    assert "Phase 3" in page(made.show().html()).select_one(".rag-head").text
    made.record.config["run"] = {"oracle": True}
    head = page(made.show().html()).select_one(".rag-head").text
    assert "Ceiling" in head and "hase 3" not in head

"""A person's decisions on drafts, and the files that hold them."""

import json
import random

import pytest

from rag.records.schema import Question
from rag.tabular import drafts
from rag.tabular.questions import load_questions, read_questions


def drafted(*texts):
    cited = {"type": "factual", "source_document": "a.txt", "source_passage": "Because.", "expected_answer": "So."}
    made = {"made_by": "generate", "review_status": "draft"}
    return [Question(id=str(number), question=text, **cited, **made) for number, text in enumerate(texts)]


def test_a_decision_keeps_the_fields_that_we_do_not_know(tmp_path):
    path = tmp_path / "drafts.json"
    row = {"id": "a", "question": "Why?", "source_passage": "Because.", "review_status": "draft", "owner": "Jo"}
    path.write_text(json.dumps([row]), encoding="utf-8")
    drafts.decide(path, "a", True, type="not_in_corpus")
    [saved] = json.loads(path.read_text(encoding="utf-8"))
    assert (saved["owner"], saved["source_passage"], saved["review_status"]) == ("Jo", None, "edited")
    assert load_questions(path).columns.ignored == ("owner",)


@pytest.mark.parametrize("seed", range(5))
def test_any_edits_reopen_the_same_file_and_undone_they_leave_the_draft_whole(tmp_path, seed):
    chance, [question] = random.Random(seed), drafted("Why?")
    path = drafts.save_drafts([question], tmp_path, "generated", None)
    choices = {
        "type": ["Unanswerable", "not_in_corpus", "list", ""],
        "question": ["How?"],
        "expected_answer": ["No.", ""],
    }
    for _ in range(6):
        field = chance.choice(["type", *choices])
        decided = drafts.decide(path, "0", chance.random() < 0.7, **{field: chance.choice(choices[field])})
        assert decided.passages == ([] if decided.unanswerable else ["Because."])
        assert drafts.save_drafts([question], tmp_path, "generated", None) == path
    drafts.decide(path, "0", True, type="factual", question="Why?", expected_answer="So.")
    assert read_questions(path) == [question.model_copy(update={"review_status": "accepted"})]


def test_other_drafts_get_a_file_of_their_own_even_if_every_row_was_edited(tmp_path):
    first = drafts.save_drafts(drafted("Why?"), tmp_path, "generated", None)
    drafts.decide(first, "0", True, question="How?")
    assert drafts.save_drafts(drafted("Who?"), tmp_path, "generated", None) != first


def test_a_file_that_was_edited_by_hand_is_reopened(tmp_path):
    path = drafts.save_drafts(drafted("Why?", "Who?"), tmp_path, "generated", None)
    one, other = json.loads(path.read_text(encoding="utf-8"))
    path.write_text(json.dumps([one | {"question": "How?", "review_status": "edited"}, other]), encoding="utf-8")
    assert drafts.save_drafts(drafted("Why?", "Who?"), tmp_path, "generated", None) == path


def test_decisions_are_kept_when_other_drafts_take_the_name(tmp_path, caplog):
    path = drafts.save_questions(drafted("When?"), tmp_path / "q.json")
    drafts.save_questions(drafted("Why?"), path)
    drafts.decide(path, "0", False)
    decided = path.read_bytes()
    drafts.save_questions(drafted("Who?"), path)
    assert sorted(file.name for file in tmp_path.glob("*.json")) == ["q.json", "q_reviewed.json"]
    assert (tmp_path / "q_reviewed.json").read_bytes() == decided and "kept as" in caplog.text
    assert drafts.waiting(path)[0].question == "Who?"

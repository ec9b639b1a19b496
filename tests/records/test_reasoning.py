import random

import pytest

from rag.records.reasoning import without_reasoning


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>\nMaybe 55.\n</think>\n\n40 euro.", "40 euro."),
        ("\ufeff\r\n<THINK>Hm.</THINK><think> let me see </think> forty", "forty"),
        ("<thinking>Hm.</thinking>40 euro.", "40 euro."),
        ("<think></think>It ends with </think>.", "It ends with </think>."),
        ("Maybe 55. No.\n</think>\n\n40 euro.", "40 euro."),
        ('It says "40"</think>forty euro', "forty euro"),
        ("Maybe 55. </think> yes", "yes"),
        ("let me see </think> 40 euro.", "40 euro."),
        ("I end with `</think>` soon.\n</think>\n40 euro.", "40 euro."),
        ("</think>\n40 euro.", "40 euro."),
        ("Maybe 55.\n</think>", ""),
        ("<think>Maybe 55, or", ""),
    ],
)
def test_reasoning_is_dropped(reply, answer):
    assert without_reasoning(reply) == answer


@pytest.mark.parametrize(
    "answer",
    [
        " I think so.\n",
        "The model writes <think>, reasons, and writes\n</think>\nbefore it answers.",
        "Split the reply at `</think>` and keep the rest.",
        'Split at "</think>" Then keep the rest.',
        "Reasoning ends at </think> in such models.",
        "Reasoning ends at </think>. The answer follows.",
        "The closing tag is </think>",
        "<think> and </think> enclose the reasoning.",
        "</think> closes the block.",
        "It prints:\n```\nHm.\n</think>\n```",
    ],
)
def test_an_answer_that_speaks_of_the_tags_stays(answer):
    assert without_reasoning(answer) == answer


def test_what_is_kept_is_always_the_end_of_the_reply():
    chance = random.Random(0)
    for _ in range(500):
        reply = "".join(chance.choices(["<think>", "</think>", " ", "\n", "`", "a", "B.", '"'], k=chance.randrange(12)))
        assert reply.rstrip().endswith(without_reasoning(reply).rstrip())
        assert without_reasoning(f"<think>{reply.replace('</', '')}</think>\nYes.") == "Yes."

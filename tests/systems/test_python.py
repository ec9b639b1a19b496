import asyncio
import threading
from types import SimpleNamespace

import pytest

from rag.errors import CallFailed, InputError
from rag.records.schema import Chunk
from rag.systems.outside import Reply
from rag.systems.python import PythonSystem
from rag.systems.replies import as_reply


@pytest.mark.parametrize(
    "value",
    [
        ("Four.", ["A toll."]),
        ["Four.", [{"text": "A toll."}]],
        {"answer": "Four.", "chunks": ["A toll."]},
        {"result": SimpleNamespace(content="Four."), "source_documents": [SimpleNamespace(page_content="A toll.")]},
        Reply("Four.", [Chunk(document="", text="A toll.")]),
    ],
)
def test_the_usual_shapes_of_a_reply_read_alike(value):
    assert as_reply(value) == Reply("Four.", [Chunk(document="", text="A toll.")])


def test_no_chunks_differ_from_unreported_ones():
    assert [as_reply(value).chunks for value in ("Four.", ("Four.", None), ("Four.", []))] == [None, None, []]


@pytest.mark.parametrize(
    "value",
    [None, 4, b"4", {}, ("a", [], 3), ["a", "b"], (4, []), ("a", [4]), {"answer": "a", "usage": {"cost": -1}}],
)
def test_junk_is_an_error(value):
    with pytest.raises(CallFailed):
        as_reply(value)


@pytest.mark.parametrize("target", ["text", dict, lambda question, history: ""])
def test_what_cannot_take_a_question_is_refused_before_the_run(target):
    with pytest.raises(InputError):
        PythonSystem(target, 1).prepare()


def test_an_async_function_that_blocks_its_loop_fails_alone():
    released = threading.Event()

    async def ask(question):
        if question == "block":
            released.wait()
        await asyncio.sleep(0)
        return question

    with pytest.raises(CallFailed, match="no reply"):
        PythonSystem(ask, 0.5).ask("block")
    assert PythonSystem(ask, 20).ask("next").answer == "next"
    released.set()

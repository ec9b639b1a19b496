"""Turn each follow-up into a question that stands alone, as llama-index's CondenseQuestionChatEngine does.

The engine takes one question at a time and does not tell what it wrote, so its prompt is used here in batches.
"""

import re
from collections import defaultdict

from llama_index.core.base.llms.generic_utils import messages_to_history_str
from llama_index.core.chat_engine.condense_question import DEFAULT_PROMPT
from llama_index.core.llms import ChatMessage

from rag.models import hub
from rag.models.replies import Messages
from rag.records.conversations import in_brief
from rag.records.schema import Item, Usage
from rag.systems.pipeline.context import Context
from rag.systems.pipeline.models import Generator

MESSAGES, CHARACTERS = 6, 600  # of the history, and of each message in it


def condense(items: list[Item], context: Context) -> None:
    """Fill in each follow-up's `standalone_question`, and the time and tokens that it took."""
    settings = context.settings.generator
    if not settings.base_url and hub.is_reader(settings.model):  # it can only quote
        for item in items:
            item.standalone_question = in_brief(item)
        return
    if not settings.base_url:
        context.uses(settings.model, settings.precision)
    by_repeat = defaultdict(list)
    for item in items:
        by_repeat[item.repeat or 0].append(item)
    generator = Generator(settings=settings, cache=context.cache)
    for repeat, batch in by_repeat.items():
        replies = generator.complete_all(list(map(_prompt, batch)), "Condensing", repeat)
        for item, reply in zip(batch, replies, strict=True):
            item.error, item.seconds = reply.error or None, reply.seconds
            if not reply.error:
                item.usage = Usage(prompt_tokens=reply.prompt_tokens, completion_tokens=reply.completion_tokens)
                text = reply.text.strip()
                usable = text and not reply.truncated and (settings.base_url or keeps_a_word(item.question, text))
                item.standalone_question = text if usable else in_brief(item)


def keeps_a_word(follow_up: str, rewritten: str) -> bool:
    """A small model at times gives back the earlier question, with none of the follow-up's long words or figures."""
    stems = re.findall(r"\b(?:[a-z]{5}|\d+)", follow_up.lower())
    return not stems or any(stem in rewritten.lower() for stem in stems)


def _prompt(item: Item) -> Messages:
    turns = [turn for turn in item.history or [] if turn.role in ("user", "assistant")][-MESSAGES:]
    history = messages_to_history_str(
        [ChatMessage(role=turn.role, content=turn.content[:CHARACTERS]) for turn in turns]
    )
    return [{"role": "user", "content": DEFAULT_PROMPT.format(chat_history=history, question=item.question)}]

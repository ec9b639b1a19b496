"""The default judge: rules and small models on the CPU, with no key."""

from rag.config import MINILM, ModelSettings
from rag.judges.claim_judge import ClaimJudge, JudgeFailed, Task
from rag.judges.local import checker
from rag.judges.local.claims import split_claims
from rag.judges.local.words import is_english
from rag.judges.prompts import prompt
from rag.models.language import LocalModel
from rag.records.schema import Item, Verdict

QUESTION_WRITER = ModelSettings(model="google/flan-t5-base", max_tokens=40, batch_size=24)
WRITER_WORDS = 120
MODELS = (MINILM, checker.ENTAILMENT_MODEL, QUESTION_WRITER.model)


class LocalJudge(ClaimJudge):
    name = "local (a small entailment model, on ragas's definitions)"

    def screen(self, item: Item) -> None:
        chunks = " ".join(chunk.text for chunk in item.chunks or [])
        for what, text in (("answer", item.answer), ("reference", item.expected_answer), ("context", chunks)):
            if text and not is_english(text):
                raise JudgeFailed(f"the {what} is not in English, which is all that the local judge reads")

    def split(self, text: str, question: str) -> list[str]:
        return split_claims(text)

    def verify(self, tasks: list[Task]) -> list[list[Verdict] | JudgeFailed]:
        self.used.update([MINILM, checker.ENTAILMENT_MODEL] if tasks else [])
        return [*checker.verify(tasks, self.cache)]

    def write_back(self, answers: list[str]) -> list[list[str]]:
        self.used.update([QUESTION_WRITER.model] if answers else [])
        texts = [" ".join(answer.split()[:WRITER_WORDS]) for answer in answers]
        prompts = [prompt("write_back", answer=text, way=way) for text in texts for way in range(3)]
        writer = LocalModel(QUESTION_WRITER, self.cache)
        written = writer.complete([[{"role": "user", "content": text}] for text in prompts], "Writing questions back")
        return [
            [reply.text for reply in written[start : start + 3] if reply.text] for start in range(0, len(written), 3)
        ]

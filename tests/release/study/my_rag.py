"""A system of the user's own: the sample's paragraph that shares most words with the question."""

from pathlib import Path

FOLDER = Path(__file__).parent / "data" / "sample" / "speeches"
PARAGRAPHS = [line for path in sorted(FOLDER.glob("*.txt")) for line in path.read_text("utf-8").splitlines() if line]


def answer(question):
    words = set(question.lower().split())
    best = max(PARAGRAPHS, key=lambda paragraph: len(words & set(paragraph.lower().split())))
    return best.split(". ")[0], [best]

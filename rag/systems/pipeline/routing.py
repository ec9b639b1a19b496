"""Which documents a question names, by their date ("in June 2025") or their occasion ("at the IIEA")."""

import bisect
import calendar
import itertools
import math
import re
from collections import Counter
from functools import lru_cache

from rag.corpus import Corpus, cbi

MONTHS = list(calendar.month_name)[1:]
MONTH = re.compile(rf"\b(?!May (?:I|we|the|a)\b)({'|'.join(MONTHS)})\b(?: \d\d?\b)?,?(?: (?:of )?((?:19|20)\d\d))?")
YEAR = re.compile(r"\b(?:19|20)\d\d\b")
COMPARES = re.compile(
    r"\b(compar\w+|differ\w*|between|chang(?:e|ed) from|contrast\w*|versus|than (?:in|at)|and (?:then|at|in|what|how)|"
    rf"both|(?:the|{cbi.SPEAKERS}) two)\b",
    re.IGNORECASE,
)
SERIES = {"first", "second", "third", "fourth", *cbi.SERIES}
OPENING_WORDS = 40
MOST_ROUTES = 3
# A name counts as an occasion when it is about as telling as one word that one document in fifteen has.
TELLING = math.log(15)


def _terms(text: str) -> list[str]:
    """Words and pairs of words: "financial" names no occasion, and "stability review" does."""
    words = [word.removesuffix("s") for word in re.findall(r"[^\W\d]{2,}", text.lower())]
    return words + [" ".join(pair) for pair in itertools.pairwise(words)]


@lru_cache(maxsize=256)
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(_terms(text))


class Router:
    def __init__(self, corpus: Corpus) -> None:
        self.dates = {name: document.date for name, document in corpus.documents.items() if document.date}
        self.occasions = {
            name: set(_terms(" ".join([document.title, *document.text.split()[:OPENING_WORDS]])))
            for name, document in corpus.documents.items()
        }
        count = len(corpus.documents)
        openings = Counter(term for terms in self.occasions.values() for term in terms)
        bodies = Counter(term for document in corpus.documents.values() for term in _vocabulary(document.text))
        self.weights = {term: math.log(count / n) for term, n in openings.items()}
        self.everyday = {term for term, n in bodies.items() if n > count * 0.8} | cbi.EVERYDAY

    def routes(self, question: str) -> list[list[str]]:
        """One group of documents for each side of the question: none, one, or for a comparison several."""
        if not self.occasions:
            return []
        dated = self._by_month(question)
        names = self._names(question)
        if len(dated) > 1:
            return [self._closest(group, names, question) for group in dated[:MOST_ROUTES]]
        years = {int(year) for year in YEAR.findall(question)}
        best = max((self._match(name, names) for name in self.occasions), default=0)
        named = [name for name in self.occasions if self._match(name, names) >= max(TELLING, best * 0.4)]
        named = [name for name in named if name in self.dates and self.dates[name].year in years] or named
        if not COMPARES.search(question):
            group = (dated and dated[0]) or named
            return [self._closest(group, names, question)] if group else []
        by_year = [[name for name in named if name in self.dates and self.dates[name].year == y] for y in sorted(years)]
        if not dated and len(by_year) == 2 and all(by_year):
            return [self._closest(group, names, question) for group in by_year]
        first = self._closest(dated[0], names, question) if dated else []
        others = sorted(set(named) - set(first), key=lambda name: (-self._match(name, names), name))
        return ([first] * bool(first) + [[name] for name in others])[:2]

    def subject(self, question: str, documents: list[str]) -> str:
        """The question without the words that name these documents, which would only find their opening lines."""
        shared = self._names(question) & set().union(*(self.occasions[name] for name in documents))
        cues = set(" ".join(shared).split())
        words = MONTH.sub("", question).split()
        return " ".join(word for word in words if not (word[0].isupper() and cues & set(_terms(word))))

    def _by_month(self, question: str) -> list[list[str]]:
        years = list(YEAR.finditer(question))
        groups = []
        for mention in MONTH.finditer(question):
            after = bisect.bisect(years, mention.end(), key=re.Match.start)
            beside = years[max(after - 1, 0) : after + 1]
            nearest = min(beside, key=lambda year: abs(year.start() - mention.end()), default=None)
            year = mention[2] or (nearest and nearest[0])
            in_month = [name for name, date in self.dates.items() if MONTHS[date.month - 1] == mention[1]]
            group = [name for name in in_month if str(self.dates[name].year) == year]
            group = group or ([] if mention[2] else in_month)
            if group and group not in groups:
                groups.append(group)
        return groups

    def _names(self, question: str) -> set[str]:
        capitalised = re.findall(r"(?<=[\w,] )[A-ZÀ-ž][\w-]+(?: [A-ZÀ-ž][\w-]+)*", MONTH.sub("", question))
        topics = [text for match in cbi.TOPIC.findall(question) for text in match]
        return {term for phrase in capitalised + topics for term in _terms(phrase)} - self.everyday

    def _match(self, name: str, terms: set[str]) -> float:
        return round(sum(self.weights[term] for term in sorted(terms & self.occasions[name])), 6)

    def _closest(self, group: list[str], names: set[str], question: str) -> list[str]:
        """Those that fit the occasion about as well as the best does; "first" or "second" settles a series."""
        terms = names | set(_terms(question)) & SERIES
        best = max(self._match(name, terms) for name in group)
        return [name for name in group if self._match(name, terms) > best - 1.5]

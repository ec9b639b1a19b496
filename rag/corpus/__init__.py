"""Read and clean documents, download the speeches, and find and elide quotations."""

from rag.corpus.cleaning import clean
from rag.corpus.documents import Corpus, Document
from rag.corpus.download import fetch_corpus
from rag.corpus.elision import Elider
from rag.corpus.loading import find_corpus, load_corpus
from rag.corpus.markers import is_elided, readable
from rag.corpus.quotations import locate
from rag.corpus.reading import read_text

__all__ = [
    "Corpus",
    "Document",
    "Elider",
    "clean",
    "fetch_corpus",
    "find_corpus",
    "is_elided",
    "load_corpus",
    "locate",
    "read_text",
    "readable",
]

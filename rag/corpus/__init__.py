"""Read and clean documents, download the speeches, and find and elide quotations."""

from rag.corpus.cleaning import clean
from rag.corpus.documents import Corpus, Document
from rag.corpus.loading import load_corpus
from rag.corpus.quotations import locate
from rag.corpus.reading import read_text

__all__ = ["Corpus", "Document", "clean", "load_corpus", "locate", "read_text"]

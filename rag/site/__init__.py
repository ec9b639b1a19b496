"""What the report's pages are made of. Nothing here needs a model, the corpus or the network."""

from rag.site.site import Site, steps

__all__ = ["Site", "steps"]

"""Language models, embedders, classifiers, and the cache of their calls."""

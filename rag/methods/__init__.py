"""The further methods, each a function of a study or its runs that returns a result which displays itself."""

"""`python -m rag.evaluate` is `rag evaluate`."""

import sys

from rag.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])

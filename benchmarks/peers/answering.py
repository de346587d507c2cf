"""The peers' end of `calling.py`: it answers each call from its parent until its input closes."""

import os
import pickle
import sys
import warnings
from importlib import import_module


def main() -> None:
    warnings.simplefilter("ignore")
    replies = os.fdopen(os.dup(1), "wb")
    # What a peer prints must not get among the replies.
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):
        module, function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(import_module(f"benchmarks.peers.{module}"), function)(*arguments), replies)
        replies.flush()


if __name__ == "__main__":
    main()

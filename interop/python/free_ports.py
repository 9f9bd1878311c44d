"""Prints N free ports of 127.0.0.1, from below the range that outgoing connections take."""

import itertools
import random
import socket
import sys


def is_free(port: int) -> bool:
    with socket.socket() as listener:
        try:
            listener.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


if __name__ == "__main__":
    candidates = random.sample(range(20_000, 32_000), 1000)
    print(*itertools.islice(filter(is_free, candidates), int(sys.argv[1])))

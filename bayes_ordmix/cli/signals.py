"""What happens on Ctrl-C and on a request to terminate."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def stop_signals(handler: Any) -> Iterator[None]:
    """Give SIGINT and SIGTERM to this handler for the length of the block."""
    earlier = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, earlier_handler in earlier.items():
            signal.signal(number, earlier_handler)

import threading
import time
import warnings

import pytest

from bayes_ordmix.parallel import thread_map


def test_threads_that_swap_warning_filters_do_not_silence_later_warnings():
    """The first to enter leaves first, so the second restores the first one's "ignore"."""
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with warnings.catch_warnings(action="ignore"):
            first_in.set()
            second_in.wait()
        first_out.set()

    def second():
        first_in.wait()
        with warnings.catch_warnings(action="ignore"):
            second_in.set()
            first_out.wait()

    before = list(warnings.filters)
    thread_map(lambda task: task(), [first, second], cores=2)
    assert warnings.filters == before


def test_nested_maps_keep_their_order_and_share_the_cores():
    lock, running, most = threading.Lock(), [0], [0]

    def leaf(number):
        with lock:
            running[0] += 1
            most[0] = max(most[0], running[0])
        time.sleep(0.002)
        with lock:
            running[0] -= 1
        return number

    rows = [list(range(first, first + size)) for first, size in ((0, 1), (1, 30), (31, 3), (34, 12))]
    assert thread_map(lambda row: thread_map(leaf, row, 3), rows, 3) == rows
    assert most[0] <= 3


def test_an_inner_map_takes_the_core_that_an_outer_one_has_left():
    def threads(n_items):
        return len(set(thread_map(lambda _: time.sleep(0.005) or threading.get_ident(), range(n_items), 2)))

    assert thread_map(threads, [1, 100], 2) == [1, 2]


def test_a_failure_stops_the_map_and_frees_its_cores():
    started = []

    def task(number):
        started.append(number)
        time.sleep(0.01)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        thread_map(task, range(1000), 2)
    assert len(started) < 1000
    assert thread_map(task, [1, 2, 4], 2) == [1, 0.5, 0.25]

import threading
import warnings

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

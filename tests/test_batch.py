import threading
from itertools import count

import pytest

from parcelscope.batch import AHEAD, map_in_order


def test_work_overlaps_and_results_keep_their_order():
    second_done = threading.Event()

    def work(item):
        if item == 0:
            assert second_done.wait(30)
        second_done.set()
        return item

    assert list(map_in_order(work, range(9), workers=2)) == list(range(9))


def test_only_a_few_items_are_taken_ahead():
    endless = count()
    assert next(map_in_order(str, endless, workers=2)) == "0"
    assert next(endless) == 2 * AHEAD + 1


def test_a_failure_reaches_the_reader():
    with pytest.raises(ZeroDivisionError):
        list(map_in_order(lambda item: 1 / item, [1, 0, 2]))

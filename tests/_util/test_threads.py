import threading

import pytest

from wgpu_lambert._util.threads import in_threads


@pytest.mark.parametrize("most_threads", [0, 1, 4])
def test_each_item_is_done_once_and_no_thread_is_left(most_threads):
    done, before = [], set(threading.enumerate())
    results = in_threads(lambda number: done.append(number) or -number, range(1000), most_threads)
    assert results == [-number for number in range(1000)]
    assert sorted(done) == list(range(1000))
    assert set(threading.enumerate()) <= before


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda number: 1 / number, range(-50, 50), 4)

from time import perf_counter

import numba

from gridsearch.engine.clock import working_seconds


def test_the_clock_stands_still_while_numba_compiles():
    uncompiled = numba.njit(lambda n: sum([i * i for i in range(n)]))
    wall_start = perf_counter()
    start = working_seconds()
    assert uncompiled(3) == 5
    assert 0 < working_seconds() - start < (perf_counter() - wall_start) / 2

import numpy as np
import pytest

from maxim.report.history import MAX_COLUMNS, BinnedSeries, TimeAxis


@pytest.mark.parametrize("ticks", [1, 1000, 1001, 100_003])
def test_each_column_holds_the_extremes_of_its_ticks(ticks):
    random = np.random.default_rng(ticks)
    axis, values = TimeAxis(ticks), np.empty(ticks)
    series = BinnedSeries(axis)
    for tick in sorted({0, *random.integers(ticks, size=700).tolist()}):
        values[tick:] = random.random()
        series.set(tick, values[tick])
    low, high = series.extremes()
    starts = axis.edges()[:-1].astype(int)
    assert len(low) <= MAX_COLUMNS and axis.edges()[-1] == ticks
    assert low.tolist() == np.minimum.reduceat(values, starts).tolist()
    assert high.tolist() == np.maximum.reduceat(values, starts).tolist()

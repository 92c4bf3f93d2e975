"""Dates in any spelling give the features of the moments that they name."""

import numpy as np
import pandas as pd
import pytest

from tests.cases.helpers import features_of, kind_of, read_column

DAYS = pd.Series(pd.date_range("2019-01-02", periods=40, freq="19D"))


def test_the_features_are_those_of_the_calendar():
    moments = DAYS + pd.to_timedelta(np.arange(40) * 30, "min")
    at = moments.dt
    since_1970 = (moments - pd.Timestamp(0)) / pd.Timedelta(days=1)
    calendar = [at.month - 1, at.day - 1, at.day_of_year - 1, at.day_of_week, at.hour + at.minute / 60]
    _, values = read_column(moments)
    np.testing.assert_allclose(values, np.column_stack([since_1970, at.year - 1970, *calendar]), rtol=1e-6)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%m-%Y %H:%M"),
        *("%m/%d/%Y %I:%M %p", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y %H:%M:%S +0000"),
    ],
)
def test_any_spelling_is_settled_from_the_whole_column_and_kept(spelling):
    texts = DAYS.dt.strftime(spelling).mask(DAYS.index == 5, "")
    schema, values = read_column(texts)
    np.testing.assert_array_equal(values, read_column(DAYS.mask(DAYS.index == 5))[1])
    # The second of January, alone, could as well be the first of February.
    np.testing.assert_array_equal(features_of(schema, texts[:1]), values[:1])
    np.testing.assert_array_equal(features_of(schema, DAYS[:1]), values[:1])


def test_mixed_time_zones_name_the_same_moments():
    zones = ["Asia/Tokyo", "America/Chicago"] * 20
    moments = [day.tz_localize("UTC").tz_convert(zone) for day, zone in zip(DAYS, zones, strict=True)]
    for cells in (moments, [moment.isoformat() for moment in moments], DAYS.dt.date):
        np.testing.assert_array_equal(read_column(pd.Series(cells))[1], read_column(DAYS)[1])


def test_durations_are_seconds():
    _, values = read_column(pd.to_timedelta(["90s", "1h", None]))
    np.testing.assert_array_equal(values[:, 0], [90, 3600, np.nan])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["May", "June", "March"], "category"),
        (["1200", "1999", "2020"], "number"),
        (["1st", "3rd", "12:30"], "category"),
        (["10-20", "20-30", "1.2.3"], "category"),
        (["45/67/89", "99/99/99"], "category"),
    ],
)
def test_what_only_resembles_a_date_is_not_one(cells, kind):
    assert kind_of(cells * 4) == kind


def test_a_rare_stray_among_dates_is_a_gap():
    _, values = read_column([*DAYS.astype(str).tolist() * 2, "unknown"])
    assert np.isnan(values).all(axis=1).tolist() == [False] * 80 + [True]


def test_both_orders_in_one_column_are_refused():
    with pytest.raises(ValueError, match="'x' mixes day-first and month-first"):
        read_column(["25/01/2020", "26/01/2020", "01/27/2020"])


@pytest.mark.parametrize("cell", ["01/27/2020", "soon", "today"])
def test_a_date_that_cannot_be_read_as_in_training_is_refused(cell):
    schema, _ = read_column(DAYS.dt.strftime("%d/%m/%Y"))
    with pytest.raises(ValueError, match=rf"'x' is read as dates \(day first\), but it holds '{cell}'"):
        features_of(schema, [cell])

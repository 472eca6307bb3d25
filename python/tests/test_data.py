import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import bars
from pandas.testing import assert_frame_equal

import roofline

# Days show a time that is off by a zone.
FLAGS = {"long_when": "sma(2) > sma(3)", "timeframes": "1x,7m,12h", "from_": "2024-01-01T05:00Z"}
PRICES = bars(4000).round(2)
FLAT = PRICES.reset_index()

FORMS = {
    "a Series": PRICES.Close.rename("V"),
    "UTC": PRICES.tz_localize("UTC"),
    "periods": PRICES.to_period("min"),
    "capitals": FLAT.rename(columns=str.upper),
    "times as text": FLAT.astype({"Date": str}),
    "epochs": FLAT.assign(Date=FLAT.Date.astype("datetime64[ms]").astype("int64")),
    "shuffled": FLAT.sample(frac=1, random_state=1),
    "nullable": PRICES.astype("Float64"),
    "objects": FLAT.astype(object).assign(lists=[[1]] * len(FLAT)),
    "Arrow's types": FLAT.convert_dtypes(dtype_backend="pyarrow"),
    "a lone ticker": pd.concat({"AAPL": PRICES}, axis=1).swaplevel(axis=1),
    "Polars": pl.from_pandas(FLAT),
    "lazy Polars": pl.from_pandas(FLAT).with_columns(symbol=pl.lit("X", pl.Categorical)).lazy(),
    "Arrow, in chunks": pa.Table.from_batches(pa.Table.from_pandas(PRICES).to_batches(999)),
    "records": FLAT.to_records(index=False),
    "a matrix": np.column_stack([PRICES.index.as_unit("s").asi8, PRICES]),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "prices.csv"
    PRICES.to_csv(path)
    return roofline.backtest(path, **FLAGS).combos


@pytest.mark.parametrize("form", FORMS)
def test_every_table_reads_as_its_file(form, expected):
    assert_frame_equal(roofline.backtest(FORMS[form], **FLAGS).combos, expected)


def test_a_workbook_reads_as_its_text(tmp_path, expected):
    FLAT.assign(note=["x"] + [None] * (len(FLAT) - 1)).to_excel(tmp_path / "p.xlsx", startrow=2, startcol=1)
    assert_frame_equal(roofline.backtest(tmp_path / "p.xlsx", **FLAGS).combos, expected)


def test_any_array_of_numbers_is_closes():
    whole = PRICES.Close.round().to_numpy()
    expected = roofline.backtest(whole).combos
    unaligned = np.frombuffer(b"x" + whole.tobytes(), offset=1)
    others = [whole.astype(kind) for kind in ("i4", "u2", "f4", ">f8")]
    for closes in (
        *others,
        np.repeat(whole, 2)[::2],
        whole[:, None],
        unaligned,
        list(whole),
        pl.Series(whole),
        pa.array(whole),
    ):
        assert_frame_equal(roofline.backtest(closes).combos, expected)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (np.array([]), "no rows"),
        (pd.DataFrame(), "data"),
        (np.full(9, np.nan), "no row has a price"),
        (np.array([1.0, -2.0]), "row 2.*not positive"),
        (np.ones((3, 500)), r"shape \(3, 500\)"),
        (np.ones(5, complex), "complex"),
        (PRICES[["Open", "High"]], "price_column"),
        (pd.Series([1.0], pd.DatetimeIndex(["9999-01-01"], dtype="datetime64[s]")), "1678 to 2261"),
        ("absent.csv", "cannot be read"),
        (7, "not int"),
    ],
)
def test_data_that_cannot_be_used_is_refused(data, words):
    with pytest.raises(roofline.Error, match=words):
        roofline.backtest(data)


@pytest.mark.parametrize("zone", ["Australia/Sydney", "dateutil/Australia/Sydney", "+11:00"])
def test_a_tables_zone_cuts_its_days(zone):
    flags = {"long_when": "close > sma(2)", "timeframes": "1d,12h"}
    local, expected = PRICES.tz_localize(zone), roofline.backtest(PRICES, **flags).combos
    tables = [local] if zone.startswith("dateutil") else [local, pa.Table.from_pandas(local)]
    for table in tables:
        result = roofline.backtest(table, **flags)
        assert_frame_equal(result.combos, expected)
        assert result.equity(0).index[0].isoformat() == "2024-01-02T00:00:00+11:00"
    assert_frame_equal(
        roofline.backtest(local.tz_convert("UTC"), zone=zone.removeprefix("dateutil/"), **flags).combos, expected
    )


def test_closes_without_times_are_counted_in_bars():
    result = roofline.backtest(PRICES.Close.to_numpy(), lengths=9, marked=True, folds=2)
    assert result.combos.annual_sharpe.isna().all() and result.equity(0).index[-1] == len(PRICES) - 1
    assert result.trades(0).exit_time.equals(result.trades(0).exit_bar) and result.folds.scored_from.dtype.kind == "i"

"""Each indicator against TA-Lib's, through a rule that is long wherever the two differ."""

import numpy as np
import pytest
import talib
from conftest import bars

import roofline

PRICES = bars(3000)
_random = np.random.default_rng(1)
PRICES["High"] *= 1 + 0.0005 * _random.random(3000)
PRICES["Low"] *= 1 - 0.0005 * _random.random(3000)
PRICES["Volume"] = _random.integers(1, 1000, 3000).astype(float)
HIGH, LOW, CLOSE, VOLUME = (PRICES[name].to_numpy() for name in ["High", "Low", "Close", "Volume"])


def before(values):
    return np.concatenate([[np.nan], values[:-1]])


# TA-Lib seeds these in another way, which is forgotten after some hundreds of bars.
SEEDED_APART = {
    "macd(12, 26)": talib.MACD(CLOSE, 12, 26, 9)[0],
    "macd_signal(12, 26, 9)": talib.MACD(CLOSE, 12, 26, 9)[1],
    "adx(14)": talib.ADX(HIGH, LOW, CLOSE, 14),
}
EXPECTED = {
    "sma(volume, 20)": talib.SMA(VOLUME, 20),
    "wma(high, 21)": talib.WMA(HIGH, 21),
    "ema(low, 30)": talib.EMA(LOW, 30),
    "ema(ema(10), 5)": talib.EMA(talib.EMA(CLOSE, 10), 5),
    "rma(tr, 7)": talib.ATR(HIGH, LOW, CLOSE, 7),
    "hma(volume, 16)": talib.WMA(2 * talib.WMA(VOLUME, 8) - talib.WMA(VOLUME, 16), 4),
    "hma3(24)": talib.WMA(3 * talib.WMA(CLOSE, 4) - talib.WMA(CLOSE, 6) - talib.WMA(CLOSE, 12), 12),
    "sum(volume, 13)": talib.SUM(VOLUME, 13),
    "stdev(volume, 20)": talib.STDDEV(VOLUME, 20),
    "zscore(volume, 20)": (VOLUME - talib.SMA(VOLUME, 20)) / talib.STDDEV(VOLUME, 20),
    "rsi(14)": talib.RSI(CLOSE, 14),
    "highest(high, 20)": before(talib.MAX(HIGH, 20)),
    "lowest(low, 55)": before(talib.MIN(LOW, 55)),
    "close - close[10]": talib.MOM(CLOSE, 10),
    "roc(10)": talib.ROC(CLOSE, 10),
    "tr": talib.TRANGE(HIGH, LOW, CLOSE),
    "atr(14)": talib.ATR(HIGH, LOW, CLOSE, 14),
    "stoch(14)": talib.STOCHF(HIGH, LOW, CLOSE, 14, 1)[0],
    "log(close) + sqrt(volume)": talib.LN(CLOSE) + talib.SQRT(VOLUME),
    "(max(high, low) + min(high, abs(-low)))/2": talib.MEDPRICE(HIGH, LOW),
}


def exposure(rule, expected, engine, **period):
    lines = {"expected": expected, "scale": np.full(3000, np.nanmax(np.abs(expected)))}
    result = roofline.backtest(PRICES, long_when=rule, lines=lines, side="long", engine=engine, marked=True, **period)
    return result.combos["exposure"].item()


@pytest.mark.parametrize("engine", ["cpu-collapsed", "gpu"], indirect=True)
@pytest.mark.parametrize("text", [*EXPECTED, *SEEDED_APART])
def test_an_indicator_is_ta_libs_at_every_bar(text, engine):
    expected = EXPECTED.get(text, SEEDED_APART.get(text))
    period = {"from_": PRICES.index[600]} if text in SEEDED_APART else {}
    # An oscillator's tie band is 1e-7.
    assert exposure(f"abs({text} - expected) < 1e-8*scale + 2e-7", expected, engine, **period) == 1
    assert exposure(f"abs({text} - expected) < 1e-8*scale + 2e-7", np.roll(expected, 1), engine, **period) < 1


@pytest.mark.parametrize("text", EXPECTED)
def test_an_indicator_starts_where_ta_libs_does(text):
    result = roofline.backtest(PRICES, long_when=f"{text} > -1e9 + 0", max_hold=1, side="long")
    assert result.trades(0)["entry_time"].iloc[0] == PRICES.index[np.isnan(EXPECTED[text]).argmin()]

use crate::Scratch;

#[test]
fn bad_input_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    scratch.write("zero.csv", "time,close\n1700000000,5\n1700000060,0\n");
    scratch.write("words.csv", "time,close\n1700000000,5\n1700000060,five\n1700000120,6\n");
    scratch.write("file", "");
    for (arguments, status, cause) in [
        ("sweep --batch 64..1", 2, "--batch: \"64..1\" runs backwards"),
        ("sweep --batch 8", 2, "two sizes or more"),
        ("sweep --batch 1..99999999999", 2, "past the limit"),
        ("backtest --lengths 2..99999999999", 2, "past the limit"),
        ("backtest --bars 99999999999", 2, "limit"),
        ("backtest --long-when sma(1..9000)>sma(1..9000)", 2, "81000000 combos"),
        ("backtest --long-when sma(5)>smma(9)", 2, "       ^^^^"),
        ("backtest --timeframes 5", 2, "not a timeframe"),
        ("backtest --fee nan", 2, "--fee"),
        ("backtest --stop-loss 0", 2, "above zero"),
        ("backtest --bars 500 --price-column x", 2, "need --data"),
        ("backtest --folds 0", 2, "--folds"),
        ("backtest --engine cpu-direct --timeframes 5x", 2, "only the 1x timeframe"),
        ("backtest --engine cpu-sliding --long-when alma(5)<sma(9)", 2, "cpu-sliding cannot run alma"),
        ("backtest --engine cpu-sliding --fp32 level", 2, "needs --engine gpu"),
        ("backtest --bars 20 --lengths 9 --folds 12", 1, "needs 26 bars"),
        ("backtest --bars 5", 1, "too short for any combo"),
        ("backtest --delay 18446744073709551615", 1, "--delay"),
        ("sweep --adapter no-such-card", 1, "no adapter matches"),
        ("backtest --adapter 99", 1, "no adapter matches"),
        ("sweep --out file/inside", 1, "cannot write to the folder"),
        ("sweep --data zero.csv", 1, "line 3"),
        ("sweep --data words.csv", 1, "five"),
        ("backtest --data missing.csv", 1, "missing.csv"),
    ] {
        scratch.run(arguments).fails(status, cause);
    }
}

#[test]
fn what_needs_an_adapter_says_how_to_get_one() {
    for arguments in ["backtest --engine gpu", "precision"] {
        Scratch::new().run_without_adapter(arguments).fails(1, "mesa-vulkan-drivers");
    }
}

//! Brings a stored result file to today's form. No other file knows the earlier ones.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

/// Each kind's fields that early files lack, with their values as JSON. `*` stands for every item of a list.
const ADDED: [(&str, &str, &str); 15] = [
    ("backtest", "plateau", "false"),
    ("backtest", "host_work", "[]"),
    ("backtest", "audited", "0"),
    ("backtest", "min_trades", "0"),
    ("backtest", "best_curves/axis", "\"utc\""),
    ("backtest", "walk_forward/stitched/axis", "\"utc\""),
    ("backtest", "symbols/*/walk_forward/stitched/axis", "\"utc\""),
    ("backtest", "walk_forward/folds/*/stayed_flat", "false"),
    ("backtest", "luck/outside_columns", "[]"),
    ("precision", "rows/*/findings/extra_bp_by_length", "[]"),
    ("precision", "rows/*/findings/extra_bp_by_level", "[]"),
    ("precision", "explanation/extra", "[]"),
    ("positions", "rounding_only", "false"),
    ("sweep", "scaled_batches", "{}"),
    ("sweep", "prices", "[]"),
];

pub fn migrate(format: u64, kind: Option<&str>, text: &str) -> serde_json::Result<String> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
    // They may be millions, and the order of each one's fields is that of the axes.
    let mut combos = fields.remove("combos").map(to_raw_value).transpose()?;
    let mut file = serde_json::to_value(fields)?;
    for (_, path, value) in ADDED.iter().filter(|added| Some(added.0) == kind) {
        add(&mut file, path, &serde_json::from_str(value)?);
    }
    if let Some(columns) = file["luck"]["moved_columns"].as_array().filter(|columns| !columns.is_empty()) {
        let columns = columns.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
        let caveat = format!(
            "these shuffles moved {columns} with each bar, which can make noise look significant. Run the test again."
        );
        file["caveats"] = json!([caveat]);
    }
    if format == 1 && kind == Some("backtest") {
        let caveat = "this result was saved in format 1, so its PnL, drawdowns, Sharpe ratios and curves are sums of percentages. Run it again for an account that compounds.";
        file["caveats"] =
            [json!(caveat)].iter().chain(file["caveats"].as_array().into_iter().flatten()).cloned().collect();
        for figure in ["return_pct", "log_return"] {
            for path in ["walk_forward", "symbols/*/walk_forward"] {
                ["in_sample", "out_of_sample"].iter().for_each(|window| {
                    add(&mut file, &format!("{path}/folds/*/{window}/{figure}"), &Value::Null)
                });
            }
        }
        // An axis could have the name of a figure that came later.
        let renamed =
            |text: String, name: &str| text.replace(&format!("\"{name}\":"), &format!("\"{name}_\":"));
        let later = ["return_pct", "cagr_pct", "log_return", "sortino", "calmar"];
        combos = combos
            .map(|it| RawValue::from_string(later.into_iter().fold(it.get().into(), renamed)))
            .transpose()?;
    }
    if file["best_curves"].is_null() && file["best_equity"].get(0).is_some() {
        file["best_curves"] = closed_trade_curves(serde_json::from_value(file["best_equity"].take())?);
    }
    let mut fields: BTreeMap<String, Box<RawValue>> = serde_json::from_str(&file.to_string())?;
    fields.extend(combos.map(|combos| ("combos".into(), combos)));
    serde_json::to_string(&fields)
}

fn add(within: &mut Value, path: &str, value: &Value) {
    match (within, path.split_once('/')) {
        (Value::Array(items), Some(("*", rest))) => items.iter_mut().for_each(|item| add(item, rest, value)),
        (Value::Object(fields), Some((name, rest))) => {
            fields.get_mut(name).into_iter().for_each(|field| add(field, rest, value))
        }
        (Value::Object(fields), None) => drop(fields.entry(path).or_insert(value.clone())),
        _ => {}
    }
}

/// From the running PnL of the closed trades, by bar.
fn closed_trade_curves(mut equity: Vec<(f64, f64)>) -> Value {
    equity.insert(0, (0.0, 0.0));
    let drawdown = equity.iter().scan(0.0, |peak: &mut f64, &(bar, pnl)| {
        *peak = peak.max(pnl);
        Some((bar, *peak - pnl))
    });
    json!({ "axis": "bars", "drawdown": drawdown.collect::<Vec<_>>(), "equity": equity, "buy_and_hold": [] })
}

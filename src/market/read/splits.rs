//! The splits that an adjusted close shows, which a plain close would trade as crashes.

use super::bars::Bars;
use super::columns::Extra;
use super::names;
use crate::market::LocalTime;
use crate::market::column::Role;
use crate::setting::setting;
use crate::text::printable;

/// Below a split of five for four, and above any ordinary dividend.
const LEAST_FACTOR: f64 = 1.2;

/// Takes the adjusted close where it shows a split, unless the plain one `was_chosen`, and puts the opens, highs and
/// lows in the same terms as the closes. The bars must be in time order.
pub fn adjust(bars: &mut Bars, was_chosen: bool, local: &LocalTime) {
    let (table, columns, twins) = (&bars.table, &bars.columns, std::mem::take(&mut bars.twin));
    let Some(twin) = columns.twin else { return };
    let is_adjusted = names::is_adjusted(table.name(columns.price));
    let (plain, adjusted) = if is_adjusted { (&twins, &bars.closes) } else { (&bars.closes, &twins) };
    let known: Vec<usize> = (0..twins.len()).filter(|&bar| !twins[bar].is_nan()).collect();
    let is_split = |pair: &&[usize]| {
        let [plain, adjusted] = [plain, adjusted].map(|closes| (closes[pair[1]] / closes[pair[0]]).ln());
        plain.abs() > adjusted.abs() && (plain - adjusted).abs() > LEAST_FACTOR.ln()
    };
    if !is_adjusted {
        let splits: Vec<&[usize]> = known.windows(2).filter(is_split).collect();
        let Some(&&[before, bar]) = splits.first() else { return };
        let time = local.text(if local.is_dated() { bars.times[bar] } else { bar as i64 });
        let others =
            if splits.len() > 1 { format!(", the first of {}", splits.len()) } else { String::new() };
        let split = format!(
            "a split at {time}{others}, where {} goes from {} to {}",
            table.label(columns.price),
            plain[before],
            plain[bar]
        );
        if was_chosen {
            let (label, name) = (table.label(twin), printable(table.name(twin)));
            return bars.findings.warnings.push(format!(
                "{label} shows {split}. It will be traded as a move; {} '{name}' avoids that",
                setting("price_column")
            ));
        }
        bars.findings.split = Some((twin, split));
    }
    // A bar that lacks one of the two closes takes the factor of the last that has both.
    let Some(&first) = known.first() else { return };
    let is_unadjusted =
        |extra: &Extra| Role::named(&extra.name).is_some() && !names::is_adjusted(table.name(extra.index));
    let extras = columns.extras.iter().zip(&mut bars.extras);
    let mut unadjusted: Vec<_> = extras.filter(|it| is_unadjusted(it.0)).map(|it| it.1).collect();
    let (mut closes, mut last) = (Vec::with_capacity(twins.len()), first);
    for bar in 0..twins.len() {
        last = if twins[bar].is_nan() { last } else { bar };
        let scaled = |price: f64| {
            if price == plain[last] { adjusted[last] } else { price * (adjusted[last] / plain[last]) }
        };
        for prices in &mut unadjusted {
            prices[bar] = scaled(prices[bar]);
        }
        closes.push(if is_adjusted { adjusted[bar] } else { scaled(plain[bar]) });
    }
    bars.closes = closes;
}

//! Tells the user which lines the device does not compute.

use super::workload::Workload;
use crate::strategy::Indicator;

impl Workload<'_> {
    /// What the `gpu` engine leaves to the host, in fp64, in words, if anything. Some modes run `ema` in fp32.
    pub fn host_lines(&self, narrows_ema: bool) -> Option<String> {
        let mut names = Vec::new();
        for (clause, standing) in self.circuit.clauses.iter().zip(&self.standings) {
            for term in clause.sides() {
                let is_narrowed = narrows_ema && term.indicator.average().is_some();
                let on_host = term.indicator.convolution().is_none() && !is_narrowed
                    || self.families[usize::from(standing.family)].on_host;
                let name = match term.indicator {
                    Indicator::Column(column) => Some(self.grid.rule_columns()[column].name.as_str()),
                    indicator => (on_host && term.has_candles()).then(|| indicator.name()),
                };
                names.extend(name.filter(|name| !names.contains(name)));
            }
        }
        let rest = if self.families.iter().all(|family| family.on_host) {
            ""
        } else {
            "; the device compares the averages"
        };
        let mode = if !narrows_ema && names.contains(&"ema") { "in certified mode, " } else { "" };
        (!names.is_empty())
            .then(|| format!("{mode}the gpu engine takes {} from the host in fp64{rest}", names.join(", ")))
    }
}

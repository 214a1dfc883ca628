//! Figures, what they are held to, and the Markdown table that shows both.

use std::fmt;

use crate::contender::Each;

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    Under(f64),
    /// The figure is only reported.
    None,
}

impl Target {
    fn is_met_by(self, value: f64) -> bool {
        match self {
            Self::AtMost(limit) => value <= limit,
            Self::AtLeast(limit) => value >= limit,
            Self::Under(limit) => value < limit,
            Self::None => true,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AtMost(limit) => write!(out, "≤ {limit:.1}"),
            Self::AtLeast(limit) => write!(out, "≥ {limit:.1}"),
            Self::Under(limit) => write!(out, "< {limit}"),
            Self::None => Ok(()),
        }
    }
}

pub struct Row {
    name: String,
    ours: f64,
    /// What the ratio is taken to, and its name. Without one, the target is for `ours` itself.
    base: Option<(f64, &'static str)>,
    relay: Option<f64>,
    target: Target,
}

impl Row {
    pub fn beside_peers(name: &str, [ours, alertmanager, relay]: Each<f64>, target: Target) -> Self {
        Self { relay: Some(relay), ..Self::ratio(name, ours, (alertmanager, "Alertmanager"), target) }
    }

    pub fn ratio(name: &str, ours: f64, base: (f64, &'static str), target: Target) -> Self {
        Self { base: Some(base), ..Self::alone(name, ours, target) }
    }

    pub fn alone(name: &str, ours: f64, target: Target) -> Self {
        Self { name: name.into(), ours, base: None, relay: None, target }
    }

    pub fn is_met(&self) -> bool {
        self.target.is_met_by(self.ours / self.base.map_or(1.0, |(base, _)| base))
    }

    fn cells(&self) -> [String; 7] {
        let ratio = self.base.map(|(base, _)| self.ours / base);
        [
            self.name.clone(),
            figure(self.ours),
            self.base.map(|(base, name)| format!("{} {name}", figure(base))).unwrap_or_default(),
            self.relay.map(figure).unwrap_or_default(),
            ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
            self.target.to_string(),
            match self.target {
                Target::None => "",
                _ if self.is_met() => "yes",
                _ => "NO",
            }
            .into(),
        ]
    }
}

fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().filter(|bound| value < **bound).count();
    format!("{value:.decimals$}")
}

pub fn print(rows: &[Row]) {
    let head = ["Measure", "crewline", "Against", "Python relay", "Ratio", "Target", "Met"].map(String::from);
    let mut lines: Vec<_> = std::iter::once(head).chain(rows.iter().map(Row::cells)).collect();
    let widths: [usize; 7] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    for line in lines {
        let cells: Vec<_> = line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        println!("| {} |", cells.join(" | "));
    }
}

//! What launches have cost, and what a team may spend in a day.

pub mod hold;

use std::fmt;
use std::num::NonZeroU64;
use std::ops::AddAssign;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::listed;

/// No launch costs this much, and sums of less can't overflow.
const MOST_DOLLARS: f64 = 1e6;

pub fn is_cost(dollars: f64) -> bool {
    (0.0..MOST_DOLLARS).contains(&dollars)
}

pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.005 { "under $0.01".into() } else { format!("${cost:.2}") }
}

pub fn launches(count: u64) -> String {
    format!("{count} {}", if count == 1 { "launch" } else { "launches" })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub launches: u64,
    /// How many of them have a known cost.
    pub with_cost: u64,
    /// The sum of those costs, or null if none is known.
    pub cost_usd: Option<f64>,
    /// The launches that prechecks, quiet hours and recovery mode saved.
    pub saved: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.launches += other.launches;
        self.with_cost += other.with_cost;
        self.saved += other.saved;
        self.cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(|sum, cost| sum + cost);
    }
}

impl Usage {
    /// A cost that is not known is never counted as zero.
    pub fn cost(&self) -> String {
        match (self.cost_usd, self.launches.saturating_sub(self.with_cost)) {
            (None, 0) => dollars(0.0),
            (None, _) => "cost unknown".into(),
            (Some(cost), 0) => dollars(cost),
            (Some(cost), unknown) => format!("{} + {unknown} unknown", dollars(cost)),
        }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", launches(self.launches), self.cost())?;
        if self.saved > 0 { write!(f, ", {} saved", self.saved) } else { Ok(()) }
    }
}

/// A team's `budget`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DailyBudget {
    pub usd_per_day: Option<f64>,
    #[schema(value_type = Option<u64>)]
    pub launches_per_day: Option<NonZeroU64>,
}

impl DailyBudget {
    pub fn is_set(&self) -> bool {
        *self != Self::default()
    }

    pub fn is_reached_by(&self, used: Usage) -> bool {
        self.launches_per_day.is_some_and(|most| used.launches >= most.get())
            || self.usd_per_day.is_some_and(|most| used.cost_usd >= Some(most))
    }

    /// As much again, on top of what has been used.
    pub fn after(self, used: Usage) -> Self {
        Self {
            usd_per_day: self.usd_per_day.map(|most| most + used.cost_usd.unwrap_or_default()),
            launches_per_day: self.launches_per_day.map(|most| most.saturating_add(used.launches)),
        }
    }
}

impl fmt::Display for DailyBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.launches_per_day.map(|most| launches(most.get()));
        f.write_str(&listed(self.usd_per_day.map(dollars).into_iter().chain(count)))
    }
}

/// What has become of a team's budget on one day.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct BudgetDay {
    pub day: NaiveDate,
    /// What had been used when an approver last raised it.
    pub raised_at: Usage,
    /// It has been reached since, and people have the card.
    pub is_asked: bool,
}

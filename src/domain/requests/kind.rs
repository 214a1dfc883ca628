//! The kinds of request, each with what only it has.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIs, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::domain::{Approval, Question, RunId, Turn, Work};

#[derive(Clone, Debug, PartialEq, EnumIs)]
pub enum Kind {
    Plan(Approval),
    Permission(Approval),
    Review(Approval),
    Shutdown(Approval),
    Escalation(Question),
    Handoff(Work),
    /// From one agent to another.
    Call(Work),
    /// From a person, whose name is then the request's `from`.
    Turn(Work, Box<Turn>),
    CheckinCall(Work, RunId),
}

// The word for a kind in the API, in stored rows and in filters.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    IntoStaticStr,
    VariantArray,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = Kind)]
pub enum KindName {
    Plan,
    Permission,
    Review,
    Shutdown,
    Escalation,
    Handoff,
    Call,
}

impl Kind {
    pub fn name(&self) -> KindName {
        match self {
            Self::Plan(_) => KindName::Plan,
            Self::Permission(_) => KindName::Permission,
            Self::Review(_) => KindName::Review,
            Self::Shutdown(_) => KindName::Shutdown,
            Self::Escalation(_) => KindName::Escalation,
            Self::Handoff(_) => KindName::Handoff,
            Self::Call(_) | Self::Turn(..) | Self::CheckinCall(..) => KindName::Call,
        }
    }

    pub fn approval(&self) -> Option<&Approval> {
        match self {
            Self::Plan(it) | Self::Permission(it) | Self::Review(it) | Self::Shutdown(it) => Some(it),
            _ => None,
        }
    }

    pub fn approval_mut(&mut self) -> Option<&mut Approval> {
        match self {
            Self::Plan(it) | Self::Permission(it) | Self::Review(it) | Self::Shutdown(it) => Some(it),
            _ => None,
        }
    }

    pub fn work(&self) -> Option<&Work> {
        match self {
            Self::Handoff(it) | Self::Call(it) | Self::Turn(it, _) | Self::CheckinCall(it, _) => Some(it),
            _ => None,
        }
    }

    pub fn work_mut(&mut self) -> Option<&mut Work> {
        match self {
            Self::Handoff(it) | Self::Call(it) | Self::Turn(it, _) | Self::CheckinCall(it, _) => Some(it),
            _ => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

//! Rules for one plan or permission. They can only be stricter than the team's.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Authority, PersonName, Refusal, counted, listed};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Rules {
    /// Those of the team's approvers whose approval counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvers: Option<Vec<PersonName>>,
    /// How many must approve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quorum: Option<usize>,
    /// A person who may not approve it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_by: Option<PersonName>,
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Why one of the team's approvers may not approve.
    pub fn objection(&self, person: &PersonName) -> Option<String> {
        if self.requested_by.as_ref() == Some(person) {
            return Some("You requested this, so someone else must approve it. You may still reject it.".into());
        }
        let chosen = self.approvers.as_ref().filter(|chosen| !chosen.contains(person))?;
        Some(format!("This one is for {} to approve. You may still reject it.", listed(chosen)))
    }

    /// Checks them against the team, whose `usual` quorum applies without them.
    pub fn check(&self, authority: &Authority, usual: usize) -> Result<(), Refusal> {
        if let Some(other) = self.approvers.iter().flatten().find(|person| !authority.approvers.contains(person)) {
            let detail =
                format!("{other} is not one of this team's approvers. Choose from {}.", listed(authority.approvers));
            return Err(Refusal::invalid("approvers", detail));
        }
        let needed = self.quorum.unwrap_or(usual);
        if needed < usual {
            return Err(Refusal::invalid("quorum", format!("`quorum` can only be raised, and is {usual} without it.")));
        }
        let eligible: Vec<_> = authority.approvers.iter().filter(|person| self.objection(person).is_none()).collect();
        if eligible.len() < needed && !self.is_empty() {
            let given = [
                ("approvers", self.approvers.is_some()),
                ("quorum", self.quorum.is_some()),
                ("requested_by", self.requested_by.is_some()),
            ];
            return Err(Refusal::Invalid {
                fields: given.iter().filter(|(_, is_given)| *is_given).map(|(field, _)| field.to_string()).collect(),
                detail: format!(
                    "These rules can't be met: it takes {}, and {} may give one.",
                    counted(needed, "approval"),
                    listed(eligible)
                ),
            });
        }
        Ok(())
    }

    /// As a card states them. The count of approvals has a line of its own.
    pub fn spoken(&self) -> Option<String> {
        let approvers = self.approvers.iter().map(|chosen| {
            format!("Only {} may approve", listed(chosen.iter().filter(|person| self.objection(person).is_none())))
        });
        let requester = self.requested_by.iter().map(|person| format!("Requested by {person}, who may not approve it"));
        requester.chain(approvers).reduce(|first, next| format!("{first}. {next}"))
    }
}

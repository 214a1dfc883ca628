//! What a button does that makes no choice about a request. Buttons outlive releases, so a letter never changes its meaning.

use serde::{Deserialize, Serialize};

use crate::domain::teamwork::task::TaskMove;
use crate::domain::{DiffId, GrantId, InstructionId, RequestId, RingId, RunId, TaskId};

/// It is displayed and stored as the button's data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[serde(into = "String", try_from = "String")]
pub enum Errand {
    /// Asks for all of the digest that was posted for this run.
    #[display("g:{_0}")]
    ShowAll(RunId),
    /// Acknowledges the urgent notice with this id.
    #[display("n:{_0}")]
    Acknowledge(RingId),
    #[display("u:{_0}:{_1}")]
    Task(TaskMove, TaskId),
    /// Sends the words of an offer to the recipient at this place in it.
    #[display("t:{offer}:{index}")]
    SendTo { offer: String, index: usize },
    #[display("v:{_0}")]
    Revoke(GrantId),
    /// Has the session that holds this turn up ask for its permission again.
    #[display("again:{_0}")]
    AskAgain(RequestId),
    #[display("diff:{_0}")]
    Diff(DiffId),
    /// Asks for all that the agent said in this turn.
    #[display("said:{_0}")]
    AllSaid(RequestId),
    /// Makes a standing instruction of this turn.
    #[display("keep:{_0}")]
    Keep(RequestId),
    #[display("forget:{_0}")]
    Forget(InstructionId),
}

impl Errand {
    pub fn read(data: &str) -> Option<Self> {
        Some(match data.split(':').collect::<Vec<_>>()[..] {
            ["g", run] => Self::ShowAll(run.parse().ok()?),
            ["n", notice] => Self::Acknowledge(notice.parse().ok()?),
            ["u", wanted, task] => Self::Task(wanted.parse().ok()?, task.parse().ok()?),
            ["t", offer, index] if offer.chars().all(|c| c.is_ascii_hexdigit()) => {
                Self::SendTo { offer: offer.into(), index: index.parse().ok()? }
            }
            ["v", grant] => Self::Revoke(grant.parse().ok()?),
            ["again", turn] => Self::AskAgain(turn.parse().ok()?),
            ["diff", diff] => Self::Diff(diff.parse().ok()?),
            ["said", turn] => Self::AllSaid(turn.parse().ok()?),
            ["keep", turn] => Self::Keep(turn.parse().ok()?),
            ["forget", instruction] => Self::Forget(instruction.parse().ok()?),
            _ => return None,
        })
    }
}

impl From<Errand> for String {
    fn from(errand: Errand) -> Self {
        errand.to_string()
    }
}

impl TryFrom<String> for Errand {
    type Error = &'static str;

    fn try_from(data: String) -> Result<Self, &'static str> {
        Self::read(&data).ok_or("not a button's data")
    }
}

//! Why a call to a platform failed, sorted by what to do next.

use std::time::Duration;

use crate::domain::RoomId;

/// What a rate limit holds back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// This kind of call in this room. The messenger refuses the like without asking, until the time is up.
    Route,
    Chat,
    Platform,
}

/// Why a call failed, sorted by what to do next. The texts are for people, and hold no secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("rate limited for {}s", wait.as_secs_f32())]
    Limited { scope: Scope, wait: Duration },
    /// Nothing reached the platform, or it asks for patience: try again.
    #[error("{0}")]
    Transient(String),
    /// A server error. It is transient too, but the call may have taken effect.
    #[error("{0}")]
    ServerError(String),
    /// The call went out and no answer came back, so it may have taken effect.
    #[error("{0}")]
    InDoubt(String),
    #[error("the markup was refused: {0}")]
    Markup(String),
    /// The room or topic doesn't exist. For a thread that can be repaired.
    #[error("{0}")]
    PlaceGone(String),
    #[error("the thread is closed")]
    ThreadClosed,
    /// The bot may not make, reopen or close threads here, or this one is locked.
    #[error("{0}")]
    ThreadRefused(String),
    #[error("the message was deleted")]
    MessageGone,
    #[error("the group became the supergroup {0}")]
    Moved(RoomId),
    /// The token is wrong. Everything waits until that is mended.
    #[error("{0}")]
    Unauthorized(String),
    /// Trying again won't help until a person changes something. The text says what.
    #[error("{0}")]
    Refused(String),
}

impl Fault {
    /// Whether the message that an edit was for is out of reach for good.
    pub fn bars_editing(&self) -> bool {
        use Fault::*;
        matches!(self, MessageGone | PlaceGone(_) | ThreadClosed | ThreadRefused(_) | Moved(_))
    }

    /// Whether the same call may work later, with nothing changed.
    pub fn is_transient(&self) -> bool {
        use Fault::*;
        matches!(self, Limited { .. } | Transient(_) | ServerError(_) | InDoubt(_) | Unauthorized(_))
    }
}

/// A failed call, as its adapter sees it.
#[derive(Debug)]
pub(super) struct CallError<Reason> {
    /// The platform's own, if it gave one.
    pub reason: Option<Reason>,
    pub fault: Fault,
}

impl<Reason> From<Fault> for CallError<Reason> {
    fn from(fault: Fault) -> Self {
        Self { reason: None, fault }
    }
}

impl<Reason> From<CallError<Reason>> for Fault {
    fn from(error: CallError<Reason>) -> Self {
        error.fault
    }
}

/// What to tell someone who ran a check that met this fault.
pub fn advice(fault: &Fault) -> String {
    match fault {
        Fault::Limited { .. } | Fault::InDoubt(_) => format!("{fault}. Try again shortly"),
        _ => fault.to_string(),
    }
}

//! What one part of the engine reports for the parts above it to react to.

use crate::config::Team;
use crate::domain::{AgentName, PersonName, Request, RequestId, Run};

pub enum Happened<'a> {
    /// An agent has taken a person's turn out of its inbox.
    TurnRead(&'a Team, &'a RequestId),
    /// A new revision waits for people, who are yet to be shown it.
    ForPeople(&'a Team, &'a Request),
    /// Its card is already there, and it has become people's turn or more urgent.
    NeedsPeopleNow(&'a Team, &'a Request),
    Acknowledged(&'a Team, &'a Request),
    /// A person is no longer on the team.
    Left(&'a Team, &'a PersonName),
    /// A person has written it.
    TurnWritten(&'a Team, &'a Request),
    GivenToAgent(&'a Team, &'a Request),
    Accepted(&'a Team, &'a Request),
    Settled(&'a Team, &'a Request),
    /// An agent that had been asked for its status has spoken.
    SeenAgain(&'a Team, &'a AgentName),
    QuietEnded(&'a Team),
    RunEnded(&'a Run),
}

//! Types and rules. Nothing here does I/O, and time is an argument.

pub mod access;
pub mod brief;
pub mod call_list;
pub mod callback;
pub mod changes;
pub mod claim;
mod command;
pub mod connection;
pub mod conversation;
pub mod credential;
pub mod deadline;
pub mod desk;
pub mod detail;
pub mod diff;
pub mod event;
pub mod fallback;
pub mod file;
pub mod finding;
pub mod ids;
mod incoming;
mod kind;
pub mod launch;
pub mod lifecycle;
pub mod limits;
pub mod lines;
pub mod link;
pub mod mail;
pub mod names;
pub mod opening;
pub mod outcome;
pub mod output;
pub mod place;
pub mod post;
pub mod presence;
pub mod quiet;
pub mod record;
pub mod recovery;
pub mod refusal;
pub mod report;
pub mod request;
pub mod ring;
pub mod rota;
mod rules;
pub mod run;
pub mod schedule;
pub mod selection;
pub mod summary;
pub mod task;
pub mod team_access;
pub mod time;
pub mod timer;
pub mod tool_call;
pub mod turn_prompt;
pub mod urgency;
mod wall_clock;

pub use self::access::{Access, Grant};
pub use self::brief::{Brief, Field};
pub use self::call_list::{Attention, Bundle, CallList, Gathered, ListEntry, Matter, Occasion, distinct};
pub use self::callback::{Callback, CallbackState, CallbackUrl};
pub use self::changes::{Changed, Comparison};
pub use self::claim::{Claim, Resource};
pub use self::command::CommandName;
pub use self::connection::Connection;
pub use self::conversation::{AgentSession, Conversation, Turn, TurnStatus};
pub use self::credential::{Channel, Credential, CredentialKind};
pub use self::desk::{DeskSession, SessionEvent, SessionState};
pub use self::detail::{Approval, Cause, Chain, Execution, Question, Vote, Work};
pub use self::event::{Event, EventKind};
pub use self::fallback::Fallback;
pub use self::file::FileInfo;
pub use self::finding::{Finding, Findings, Verdict};
pub use self::ids::{
    CallId, ClaimId, FileId, LinkId, MailId, ProcessId, RequestId, RunId, SessionId, TaskId, TokenId, sha256,
};
pub use self::incoming::{
    About, Fragment, Incoming, Origin, Purpose, Recipient, RemoteFile, Reply, SEQUEL_WITHIN, Sequel,
};
pub use self::kind::{Kind, KindName};
pub use self::launch::LaunchRecord;
pub use self::lifecycle::{Act, Actor, Authority, Choice};
pub use self::limits::headline;
pub use self::link::{BotAccount, Link, LinkState};
pub use self::mail::{Mail, MailKind};
pub use self::names::{
    AgentName, BadName, CheckinName, PersonName, RotaName, TeamName, counted, listed, match_key, suggestion,
};
pub use self::opening::Opening;
pub use self::place::{Chat, Id, MessageId, Place, Platform, Posted, RoomId, TopicId, UserId};
pub use self::post::{
    BoardMessage, Class, Destination, Note, Offer, OutboxItem, Post, Progress, Ring, Role, Subject, Thread, ThreadForm,
    ThreadKey, TrackedMessage, Wanted,
};
pub use self::presence::{Discovered, Pause, Presence, Spending, TeamMode};
pub use self::quiet::QuietHours;
pub use self::refusal::Refusal;
pub use self::outcome::{Addressee, Outcome, Via};
pub use self::request::{Body, Commented, Metadata, OutcomePickup, Priority, Request, State};
pub use self::rota::{Availability, Cover, Rota};
pub use self::rules::Rules;
pub use self::run::guard::{GuardResult, Memory};
pub use self::run::{Digest, Part, PartResult, Run, RunState, Trigger};
pub use self::schedule::Schedule;
pub use self::task::{Task, TaskState, Unfinished};
pub use self::team_access::TeamAccess;
pub use self::time::{Span, Time, between, earlier, later, spoken, stamp};
pub use self::timer::{FollowUpStep, Lateness, ReminderStage, Timer};
pub use self::turn_prompt::TurnPrompt;

/// Makes a property test try the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

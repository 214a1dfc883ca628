//! Types and rules. Nothing here does I/O, and time is an argument.

pub mod access;
pub mod attention;
pub mod checkins;
pub mod conversations;
pub mod delivery;
pub mod diff;
pub mod event;
pub mod file;
pub mod finding;
pub mod ids;
pub mod limits;
pub mod lines;
pub mod names;
pub mod output;
pub mod refusal;
pub mod requests;
pub mod teamwork;
pub mod time;
pub mod timer;
pub mod usage;
pub mod wall_clock;

pub use self::access::credential::{Channel, Credential, CredentialKind, RefusedLink};
pub use self::access::grant::Grant;
pub use self::access::link::{BotAccount, Link, LinkState};
pub use self::access::team_access::TeamAccess;
pub use self::access::token::{Access, Bearer};
pub use self::attention::fallback::Fallback;
pub use self::attention::quiet::QuietHours;
pub use self::attention::ring_list::{Attention, Bundle, Gathered, ListEntry, ListItem, Occasion, RingList, distinct};
pub use self::attention::rota::{Availability, Cover, Rota};
pub use self::checkins::instruction::Instruction;
pub use self::checkins::run::guard::{GuardResult, Memory};
pub use self::checkins::run::{Digest, Part, PartResult, Run, RunState, Trigger};
pub use self::checkins::schedule::Schedule;
pub use self::conversations::command::CommandName;
pub use self::conversations::conversation::{AgentSession, Conversation, Turn, TurnStatus};
pub use self::conversations::desk::{DeskSession, SessionEvent, SessionState};
pub use self::conversations::incoming::{
    About, Fragment, Incoming, Origin, Purpose, Recipient, RemoteFile, Reply, SEQUEL_WITHIN, Sequel,
};
pub use self::conversations::launch::LaunchRecord;
pub use self::conversations::turn_prompt::TurnPrompt;
pub use self::delivery::connection::Connection;
pub use self::delivery::place::{Chat, Id, MessageId, Place, Platform, Posted, RoomId, TopicId, UserId};
pub use self::delivery::post::{
    Class, Destination, Note, Offer, OutboxItem, Post, Progress, Queued, Ring, Subject, ThreadKey, Wanted,
};
pub use self::delivery::tracked::{BoardMessage, Heading, Role, Thread, ThreadForm, TrackedMessage};
pub use self::event::{Event, EventKind};
pub use self::file::FileInfo;
pub use self::finding::{Finding, Findings, Verdict};
pub use self::ids::{
    ClaimId, DiffId, FileId, GrantId, InstructionId, LinkId, MailId, ProcessId, RequestId, RingId, RunId, SessionId,
    TaskId, TokenId, sha256,
};
pub use self::limits::headline;
pub use self::names::{
    AgentName, BadName, CheckinName, PersonName, RotaName, TeamName, Teams, counted, listed, match_key, suggestion,
};
pub use self::refusal::Refusal;
pub use self::requests::brief::{Brief, Field};
pub use self::requests::callback::{Callback, CallbackState, CallbackUrl};
pub use self::requests::changes::{Changed, Comparison};
pub use self::requests::detail::{Approval, Cause, Chain, Execution, Question, Vote, Work};
pub use self::requests::kind::{Kind, KindName};
pub use self::requests::lifecycle::{Act, Actor, Authority, Choice};
pub use self::requests::opening::Opening;
pub use self::requests::outcome::{Addressee, Outcome, Via};
pub use self::requests::request::{Body, Commented, Metadata, OutcomePickup, Priority, Request, State};
pub use self::requests::rules::Rules;
pub use self::teamwork::claim::{Claim, Resource};
pub use self::teamwork::mail::{Mail, MailKind};
pub use self::teamwork::presence::{Discovered, Muted, Pause, Presence, Spending, TeamMode};
pub use self::teamwork::task::{Task, TaskOrder, TaskSelection, TaskState, TaskSummary};
pub use self::time::{Span, Time, between, earlier, later, spoken, stamp};
pub use self::timer::{FollowUpStep, Lateness, ReminderStage, Timer};
pub use self::usage::hold::{Account, Hold, Lockout, LockoutCause};
pub use self::usage::{BudgetDay, DailyBudget, Usage};

/// Makes a property test try the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

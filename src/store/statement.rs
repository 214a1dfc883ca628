//! A statement with its values, a row of its answer and a connection, in a form that both databases take.

use std::borrow::Cow;

use async_trait::async_trait;

use super::Result;
use crate::domain::{
    AgentName, CheckinName, ClaimId, Class, FileId, GrantId, KindName, LinkId, MailId, PersonName, Platform, ProcessId,
    RequestId, RoomId, RunId, SessionId, State, TaskId, TaskState, TeamName, ThreadKey, Time, TokenId,
};

/// Every column is `TEXT` or `BIGINT`. PostgreSQL wants to know which, even of a `NULL`.
pub(super) enum Value {
    Text(Option<String>),
    Number(Option<i64>),
}

/// Says how values of each type are stored, with or without an `Option` around them.
macro_rules! stored_as {
    ($variant:ident($convert:expr): $($source:ty),+) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$source>> for Value {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )+};
}

stored_as!(Text(String::from): String, &String, &str);
stored_as!(Text(|name| name.key().to_owned()): &TeamName, &AgentName, &PersonName, &CheckinName, &ThreadKey, Platform);
stored_as!(Text(|id| id.as_str().into()): &RequestId, &RunId, &TaskId, &MailId, &ClaimId, &FileId);
stored_as!(Text(|id| id.as_str().into()): &GrantId, &LinkId, &TokenId, &SessionId, &ProcessId);
stored_as!(Text(|word| word.to_string()): RoomId, KindName, State, TaskState);
stored_as!(Number(i64::from): i64, i32, u32, bool);
stored_as!(Number(|count| count as i64): usize, Class);
stored_as!(Number(|time| time.timestamp_millis()): Time);

pub(super) struct Statement {
    pub text: Cow<'static, str>,
    /// For `$1`, `$2` and so on.
    pub values: Vec<Value>,
}

/// Whatever comes from outside is bound, and never written into `text`.
pub(super) fn query(text: impl Into<Cow<'static, str>>) -> Statement {
    Statement { text: text.into(), values: Vec::new() }
}

/// A statement, and its values for `$1`, `$2` and so on.
macro_rules! query {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::statement::query($text)$(.bind($value))*
    };
}

impl Statement {
    /// Makes it a part of the statement that `outer` writes around its text.
    pub fn within(self, outer: impl FnOnce(&str) -> String) -> Self {
        Self { text: outer(&self.text).into(), ..self }
    }

    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }
}

pub(super) trait Row {
    fn number(&self, column: usize) -> Result<i64>;
    fn text(&self, column: usize) -> Result<&str>;
}

/// Is given each row of an answer, and says whether it wants more.
pub(super) type TakeRow<'a> = &'a mut (dyn FnMut(&dyn Row) -> Result<bool> + Send);

/// A connection, inside a transaction or not.
pub struct Db(pub(super) Box<dyn Driver>);

/// What each database's connection does.
#[async_trait]
pub(super) trait Driver: Send {
    /// Starts a transaction that no other writer can overlap.
    async fn begin(&mut self) -> Result<()>;
    async fn commit(&mut self) -> Result<()>;
    /// Gives some unused space back to the disk, outside any transaction. Returns whether there was any.
    async fn shrink(&mut self) -> Result<bool> {
        Ok(false)
    }
    /// Runs statements that have no values and no answer.
    async fn script(&mut self, script: &str) -> Result<()>;
    /// Returns how many rows it changed.
    async fn execute(&mut self, statement: Statement) -> Result<usize>;
    async fn scan(&mut self, statement: Statement, take: TakeRow<'_>) -> Result<()>;
}

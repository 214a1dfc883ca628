//! A statement with its values, and a row of its answer, in a form that both databases take.

use std::borrow::Cow;

use super::Result;

/// Every column is `TEXT` or `BIGINT`. PostgreSQL wants to know which, even of a `NULL`.
pub(super) enum Value {
    Text(Option<String>),
    Number(Option<i64>),
}

macro_rules! value_from {
    ($variant:ident: $($source:ty),+) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$source>> for Value {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map(Into::into))
            }
        }
    )+};
}
value_from!(Text: String, &str);
value_from!(Number: i64);

pub(super) struct Statement {
    pub text: Cow<'static, str>,
    /// For `$1`, `$2` and so on.
    pub values: Vec<Value>,
}

/// Whatever comes from outside is bound, and never written into `text`.
pub(super) fn query(text: impl Into<Cow<'static, str>>) -> Statement {
    Statement { text: text.into(), values: Vec::new() }
}

impl Statement {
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

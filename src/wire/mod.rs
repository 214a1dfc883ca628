//! The bodies of the HTTP API, shared by the server and its clients.

mod alerts;
mod answers;
mod checkins;
mod conversations;
mod http;
mod links;
mod status;
mod submissions;
mod teamwork;

use serde::{Deserialize, Serialize};
use utoipa::openapi::{ObjectBuilder, Ref, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

pub use self::alerts::*;
pub use self::answers::*;
pub use self::checkins::*;
pub use self::conversations::*;
pub use self::http::{header_text, status_of};
pub use self::links::*;
pub use self::status::*;
use self::submissions::from_agent;

pub use self::submissions::*;
pub use self::teamwork::*;
use crate::domain::RequestId;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RequestPage {
    pub items: Vec<RequestView>,
    /// Pass it as `after` for the next page. It is absent on the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<RequestId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Items<T> {
    pub items: Vec<T>,
}

impl<T: ToSchema> PartialSchema for Items<T> {
    fn schema() -> RefOr<Schema> {
        let items = Ref::from_schema_name(T::name()).to_array_builder();
        ObjectBuilder::new().property("items", items).required("items").into()
    }
}

/// The derived one would refer to `T` without adding it to the document.
impl<T: ToSchema> ToSchema for Items<T> {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((T::name().into(), T::schema()));
        T::schemas(schemas);
    }
}

/// An error, as in RFC 9457.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type", default)]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The cause and the fix.
    pub detail: String,
    /// The fields at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
}

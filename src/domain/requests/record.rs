//! The stored shapes of a request and its summary, which keep a kind's name apart from its particulars.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::domain::requests::summary::{BodySize, Summary};
use crate::domain::{
    Addressee, AgentName, Approval, CallbackUrl, Commented, FileInfo, Kind, KindName, Metadata, Outcome, OutcomePickup,
    Priority, Question, Request, RequestId, RunId, Span, State, TeamName, Time, Turn, Work,
};

// Flattening the kind into the request would be shorter, but serde then buffers it, and metadata can't be read so.
#[derive(Serialize, Deserialize)]
struct Record {
    id: RequestId,
    kind: KindName,
    team: TeamName,
    from: AgentName,
    to: Addressee,
    title: String,
    body: String,
    priority: Priority,
    revision: u32,
    version: u64,
    state: State,
    outcome: Option<Outcome>,
    created_at: Time,
    expires_in: Option<Span>,
    expires_at: Option<Time>,
    ring_after: Option<Span>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_gathered: bool,
    thread: Option<RequestId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<AgentName>,
    fingerprint: Option<String>,
    joinable: bool,
    detail: Detail,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<FileInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commented: Option<Commented>,
    #[serde(rename = "collection", skip_serializing_if = "Option::is_none")]
    pickup: Option<OutcomePickup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Metadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callback_url: Option<CallbackUrl>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Detail {
    Approval(Approval),
    Question(Question),
    Work {
        #[serde(flatten)]
        work: Work,
        run: Option<RunId>,
        #[serde(skip_serializing_if = "Option::is_none")]
        turn: Option<Box<Turn>>,
    },
}

/// Builds a request from a record or a record from a request, given the fields in which they differ.
macro_rules! with_fields_of {
    (whole $source:ident, $target:ident { $($own:tt)* }) => {
        with_fields_of!($source, $target { $($own)* } body fingerprint files metadata callback_url)
    };
    ($source:ident, $target:ident { $($own:tt)* } $($more:ident)*) => {
        with_fields_of!(all $source, $target { $($own)* } $($more)* id team from to title priority revision version
            state outcome created_at expires_in expires_at ring_after is_gathered thread session joinable commented pickup)
    };
    (all $source:ident, $target:ident { $($own:tt)* } $($shared:ident)+) => {
        $target { $($own)*, $($shared: $source.$shared,)+ }
    };
}

impl From<Request> for Record {
    fn from(request: Request) -> Self {
        let name = request.kind.name();
        let detail = match request.kind {
            Kind::Plan(it) | Kind::Permission(it) | Kind::Review(it) | Kind::Shutdown(it) => Detail::Approval(it),
            Kind::Escalation(question) => Detail::Question(question),
            Kind::Handoff(work) | Kind::Call(work) => Detail::Work { work, run: None, turn: None },
            Kind::Turn(work, turn) => Detail::Work { work, run: None, turn: Some(turn) },
            Kind::CheckinCall(work, run) => Detail::Work { work, run: Some(run), turn: None },
        };
        with_fields_of!(whole request, Self { kind: name, detail })
    }
}

fn kind_of<E: Error>(name: KindName, detail: Detail) -> Result<Kind, E> {
    Ok(match (name, detail) {
        (KindName::Plan, Detail::Approval(approval)) => Kind::Plan(approval),
        (KindName::Permission, Detail::Approval(approval)) => Kind::Permission(approval),
        (KindName::Review, Detail::Approval(approval)) => Kind::Review(approval),
        (KindName::Shutdown, Detail::Approval(approval)) => Kind::Shutdown(approval),
        (KindName::Escalation, Detail::Question(question)) => Kind::Escalation(question),
        (KindName::Handoff, Detail::Work { work, .. }) => Kind::Handoff(work),
        (KindName::Call, Detail::Work { work, turn: Some(turn), .. }) => Kind::Turn(work, turn),
        (KindName::Call, Detail::Work { work, run: Some(run), .. }) => Kind::CheckinCall(work, run),
        (KindName::Call, Detail::Work { work, .. }) => Kind::Call(work),
        _ => return Err(E::custom(format!("this {name} has the particulars of another kind"))),
    })
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Record::from(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record = Record::deserialize(deserializer)?;
        Ok(with_fields_of!(whole record, Self { kind: kind_of(record.kind, record.detail)? }))
    }
}

/// What is written as a request's summary, and read back as a [`Summary`].
#[derive(Serialize, Deserialize)]
pub struct SummaryRecord {
    request: Request,
    body_bytes: usize,
    body_words: usize,
}

impl From<Request> for SummaryRecord {
    fn from(mut request: Request) -> Self {
        let size = request.drop_texts();
        Self { request, body_bytes: size.bytes, body_words: size.words }
    }
}

impl From<SummaryRecord> for Summary {
    fn from(SummaryRecord { request, body_bytes: bytes, body_words: words }: SummaryRecord) -> Self {
        let body = BodySize { bytes, words };
        with_fields_of!(request, Self { body, fingerprint: (), files: (), metadata: (), callback_url: () } kind)
    }
}

impl Request {
    pub fn into_summary(self) -> Summary {
        SummaryRecord::from(self).into()
    }
}

impl<'de> Deserialize<'de> for Summary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SummaryRecord::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TURN: &str = r#"{"id":"r1","kind":"call","team":"ops","from":"ana","to":{"agent":"coder"},"title":"Go on",
        "body":"Go on now","priority":"low","revision":1,"version":1,"state":"open","outcome":null,
        "created_at":"2027-01-01T00:00:00Z","expires_in":null,"expires_at":null,"ring_after":null,"thread":null,
        "fingerprint":null,"joinable":false,"detail":{"work":{"brief":null,"due_at":null,"accepted_at":null,"chain":null,
        "escalation":null,"follows":null,"cost_usd":0.5,"denied":[],"run":null,"turn":{"via":"web","standing":"behind",
        "is_handed_over":false,"context":null,"comments":[{"id":"m1","kind":"comment","from":"ana",
        "at":"2027-01-01T00:00:00Z","text":"Hm","metadata":{"n":1}}],"activity":null,"shown_at":"2027-01-01T00:00:00Z",
        "lapses_at":null}}},"collection":"expected"}"#;

    #[test]
    fn a_stored_turn_is_a_kind_of_its_own_and_keeps_its_words() {
        let turn: Request = serde_json::from_str(TURN).unwrap();
        assert!(turn.kind.is_turn());
        let value = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(value(&serde_json::to_string(&turn).unwrap()), value(TURN));
    }

    #[test]
    fn a_record_whose_name_and_particulars_disagree_is_refused() {
        let error = serde_json::from_str::<Request>(&TURN.replace(r#""call""#, r#""plan""#)).unwrap_err();
        assert!(error.to_string().contains("another kind"));
    }
}

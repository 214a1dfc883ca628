//! The answers that an ACP agent offers to its request for permission, as a card's buttons.

use agent_client_protocol_schema::v1::{
    PermissionOption as Offered, PermissionOptionKind as Kind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::domain::requests::detail::PermissionOption;
use crate::domain::{distinct, headline};
use crate::runner::session::Replies;

/// An option that has only these words is a plain Allow.
const PLAIN_YES: &str = "allow approve accept yes ok proceed continue run it just this once time";
/// And with only these, a plain Deny. The last are from Codex's two ways to say no.
const PLAIN_NO: &str =
    "reject deny decline cancel skip no once continue without running it and tell codex what to do differently";

/// The replies to the request `id`, and what the card must add for its buttons to be understood.
pub(super) fn replies(id: &Value, call: &Value, options: &Value) -> (Replies, Option<String>) {
    let offered = options.as_array().into_iter().flatten().filter_map(|option| Offered::deserialize(option).ok());
    let offered: Vec<_> = offered.collect();
    let of_kind = |kind| offered.iter().filter(|option| option.kind == kind).collect::<Vec<_>>();
    let reply = |option: Option<&&Offered>| {
        let selected = option.map(|option| SelectedPermissionOutcome::new(option.option_id.clone()));
        let outcome = selected.map_or(RequestPermissionOutcome::Cancelled, RequestPermissionOutcome::Selected);
        json!({"jsonrpc": "2.0", "id": id, "result": RequestPermissionResponse::new(outcome)})
    };
    let (once, denying) = (of_kind(Kind::AllowOnce), of_kind(Kind::RejectOnce));
    let allow = matches!(once[..], [only] if is_plain(only)).then(|| reply(once.first()));
    // Some agents save an `allow_always` to disk, so it is offered only where there is no other yes.
    let is_lasting = once.is_empty();
    let allowing = match allow {
        Some(_) => Vec::new(),
        None if is_lasting => of_kind(Kind::AllowAlways),
        None => once,
    };
    let plain_no = denying.iter().find(|option| is_plain(option)).or(denying.first().filter(|_| denying.len() == 1));
    let named_no = denying.iter().filter(|_| !denying.iter().all(|option| is_plain(option)));
    let shown: Vec<_> = allowing.iter().chain(named_no).collect();

    let names: Vec<_> = shown.iter().map(|option| option.name.clone()).collect();
    let fit_buttons =
        distinct(&names).len() == names.len() && names.iter().all(|it| !it.is_empty() && headline(it) == *it);
    let button = |(option, number): (&&&Offered, usize)| {
        let label = if fit_buttons { option.name.clone() } else { format!("{number}. {}", headline(&option.name)) };
        let allows = option.kind != Kind::RejectOnce;
        (PermissionOption { label: label.trim().into(), allows, also: None }, reply(Some(option)))
    };
    let whole = |(option, number): (&&&Offered, usize)| format!("{number}. {} ({})", option.name, option.option_id);
    let mut notes: Vec<_> = shown.iter().zip(1..).filter(|_| !fit_buttons).map(whole).collect();
    notes.extend(
        (is_lasting && !allowing.is_empty()).then(|| "The agent may remember a yes, and not ask again.".into()),
    );
    let options = shown.iter().zip(1..).map(button).collect();
    let replies =
        Replies { call_id: call["toolCallId"].to_string(), allow, deny: reply(plain_no), cancel: reply(None), options };
    (replies, (!notes.is_empty()).then(|| notes.join("\n")))
}

fn is_plain(option: &Offered) -> bool {
    let (name, plain) =
        (option.name.to_lowercase(), if option.kind == Kind::RejectOnce { PLAIN_NO } else { PLAIN_YES });
    name.split([' ', ',', '.', '_', '-']).all(|word| word.is_empty() || plain.split(' ').any(|it| it == word))
}

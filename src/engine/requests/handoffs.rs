//! Work passed from one agent to another.

use strum::IntoEnumIterator;

use super::opening::with_shared;
use super::{deadline, hops};
use crate::domain::requests::brief;
use crate::domain::{
    Addressee, AgentName, Brief, Field, Kind, Refusal, Request, RequestId, Subject, Work, limits, listed, refusal,
};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting;
use crate::engine::{Op, Result, requests};
use crate::store;
use crate::wire::NewHandoff;

pub async fn submit(op: &mut Op, speaker: &Speaker, input: NewHandoff) -> Result<Request> {
    let Speaker { team, name, .. } = speaker;
    let text = input.text.as_deref().unwrap_or_default();
    refusal::bounded("text", text)?;
    let parsed = brief::parse(text).map_err(|several| Refusal::invalid("text", several.to_string()))?;
    let mut brief = with_fields(parsed.brief, &input)?;

    let mut shared = input.shared();
    if let Some(line) = parsed.thread {
        match request_named(op, speaker, &line).await? {
            Some(id) => shared.thread = shared.thread.or(Some(id)),
            None => add_note(&mut brief, format!("Thread: {line}")),
        }
    }

    let is_speaker =
        |source: &String| source.parse().is_ok_and(|source| team.declared(&source).unwrap_or(&source) == name);
    if let Some(source) = parsed.source.filter(|source| !is_speaker(source)) {
        add_note(&mut brief, format!("Written as from {source}."));
    }

    let named = parsed.target.map(|target| target.parse::<AgentName>());
    let to = input.to.clone().map(Ok).or(named.clone());
    let mut missing: Vec<_> =
        brief.missing(&team.handoff_requires).iter().map(|field| field.key().to_owned()).collect();
    missing.extend(to.is_none().then(|| "to".to_owned()));
    let (Some(to), true) = (to, missing.is_empty()) else {
        let names = listed(missing.iter().map(|field| format!("`{field}`")));
        let detail = format!(
            "The handoff lacks {names}. Add what is missing, so that the target needn't guess, and send it again."
        );
        return Err(Refusal::Invalid { fields: missing, detail }.into());
    };
    let to = to.map_err(|bad| Refusal::invalid("to", bad.to_string()))?;
    let target = roster::recipient(op, speaker, &to, "to").await?;
    if let Some(Ok(named)) = named
        && let Some(other) = team.declared(&named).filter(|other| **other != target.name)
    {
        let detail = format!("`to` says `{}`, but the text hands off to `{other}`. Make them agree.", target.name);
        return Err(Refusal::invalid("to", detail).into());
    }
    posting::require_room(op, team, Subject::Handoff).await?;
    let base =
        Request::new(Kind::Handoff(Work::default()), &team.name, name, Addressee::Agent(target.name.clone()), op.now);
    let base = with_shared(op, base, shared).await?;
    let chain = hops::extend(op, speaker, &target.name).await?;

    let due_at = brief.deadline.as_deref().and_then(|written| deadline::understand(written, op.now, team.zone));
    let (title, body) = (limits::headline(&brief.task), brief.to_markdown());
    let kind = Kind::Handoff(Work { brief: Some(brief.into()), due_at, chain, ..Work::default() });
    requests::open(op, speaker, Request { kind, title, body, ..base }).await
}

fn with_fields(parsed: Brief, input: &NewHandoff) -> Result<Brief, Refusal> {
    let given = |name, field: &Option<String>| {
        let text = field.as_deref().map(str::trim).filter(|text| !text.is_empty());
        refusal::bounded(name, text.unwrap_or_default()).map(|()| text.map(str::to_owned))
    };
    Ok(Brief {
        task: given("task", &input.task)?.unwrap_or(parsed.task),
        context: given("context", &input.context)?.unwrap_or(parsed.context),
        inputs: given("inputs", &input.inputs)?.unwrap_or(parsed.inputs),
        expected_output: given("expected_output", &input.expected_output)?.unwrap_or(parsed.expected_output),
        deadline: given("deadline", &input.deadline)?.or(parsed.deadline),
        protocol: given("protocol", &input.protocol)?.or(parsed.protocol),
        notes: given("notes", &input.notes)?.or(parsed.notes),
    })
}

/// The team's request that a Thread line names, if it is an id and not prose.
async fn request_named(op: &mut Op, speaker: &Speaker, line: &str) -> Result<Option<RequestId>> {
    let Ok(id) = line.trim_matches(['`', '#', ' ']).parse() else { return Ok(None) };
    let request = store::requests::get(&mut op.tx, &id).await?;
    Ok(request.filter(|request| request.team == speaker.team.name).map(|request| request.id))
}

/// Whether a refusal for these fields says that the handoff is too thin, rather than wrong.
pub fn are_lacking(fields: &[String]) -> bool {
    fields.iter().any(|name| Field::iter().any(|field| field.key() == name))
}

fn add_note(brief: &mut Brief, line: String) {
    brief.notes = Some(brief.notes.take().map_or(line.clone(), |notes| format!("{notes}\n{line}")));
}

//! Which of a team's requests or events a list is about, and in what order.

use std::collections::HashSet;
use std::str::FromStr;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::summary::Summary;
use crate::domain::names::match_key;
use crate::domain::requests::summary::{GroupKey, Reference};
use crate::domain::{
    AgentName, Body, Event, EventKind, KindName, PersonName, Refusal, Request, RequestId, State, TeamName, Time,
};

pub const LONGEST_SEARCH: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    #[default]
    Waiting,
    Finished,
    Any,
    In(State),
}

impl Stage {
    pub fn holds(self, state: State) -> bool {
        match self {
            Self::Waiting => state.is_waiting(),
            Self::Finished => !state.is_waiting(),
            Self::Any => true,
            Self::In(only) => state == only,
        }
    }
}

impl FromStr for Stage {
    type Err = Refusal;

    fn from_str(name: &str) -> Result<Self, Refusal> {
        let unknown = |_: serde::de::value::Error| {
            Refusal::invalid("state", "`state` is `waiting`, `finished`, `all`, or one state such as `approved`.")
        };
        Ok(match name.to_lowercase().replace('-', "_").as_str() {
            "waiting" => Self::Waiting,
            "finished" => Self::Finished,
            "all" => Self::Any,
            state => Self::In(State::deserialize(state.into_deserializer()).map_err(unknown)?),
        })
    }
}

#[derive(Clone, Debug)]
pub enum Target {
    People,
    AnyAgent,
    Agent(AgentName),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Oldest,
    Newest,
    LatestEnded,
    /// By the last thing that happened to it or in its thread.
    LatestActive,
    /// Only those that expire by this time, if they are for people, or whose work is due by then. The soonest is first.
    DueBy(Time),
}

/// Each field that is set narrows it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub team: TeamName,
    pub stage: Stage,
    pub kinds: Vec<KindName>,
    pub from: Option<AgentName>,
    pub to: Option<Target>,
    /// As the author or the target.
    pub agent: Option<AgentName>,
    /// As the author or the addressee, or as one who voted, acknowledged or decided.
    pub person: Option<PersonName>,
    pub terms: SearchTerms,
    /// A request then also holds `terms` if one of its comments does.
    pub with_comments: bool,
    /// A check-in's call is then found only by `terms` in its answer.
    pub without_checkin_prompts: bool,
    pub only_urgent: bool,
    pub only_top_level: bool,
    pub thread: Option<RequestId>,
    pub reference: Option<Reference>,
    pub group: Option<GroupKey>,
    pub order: Order,
    /// The place in that order after which it begins.
    pub after: Option<(Time, RequestId)>,
}

impl Selection {
    /// All that wait, oldest first.
    pub fn of(team: &TeamName) -> Self {
        Self { team: team.clone(), ..Self::default() }
    }

    pub fn for_agent(team: &TeamName, agent: &AgentName) -> Self {
        Self { to: Some(Target::Agent(agent.clone())), ..Self::of(team) }
    }

    pub fn for_people(team: &TeamName) -> Self {
        Self { to: Some(Target::People), ..Self::of(team) }
    }

    pub fn referring_to(team: &TeamName, reference: Reference) -> Self {
        Self { reference: Some(reference), ..Self::of(team) }
    }

    pub fn of_kinds(self, kinds: &[KindName]) -> Self {
        Self { kinds: kinds.into(), ..self }
    }

    pub fn in_state(self, state: State) -> Self {
        Self { stage: Stage::In(state), ..self }
    }

    pub fn go_past(&mut self, request: &Request<impl Body>) {
        let ended = request.outcome.as_ref().filter(|_| self.order == Order::LatestEnded);
        self.after = Some((ended.map_or(request.created_at, |outcome| outcome.at), request.id.clone()));
    }

    /// Whether it has conditions that SQL can only narrow down.
    pub fn is_search(&self) -> bool {
        self.person.is_some() || !self.terms.is_empty()
    }

    /// Checks those conditions. `is_commented` says that one of its comments holds the terms.
    pub fn matches(&self, request: &Request, is_commented: bool) -> bool {
        let answer = request.outcome.as_ref().and_then(|outcome| outcome.answer()).unwrap_or_default();
        let involves = |person: &PersonName| {
            let deciders = request.outcome.iter().flat_map(|outcome| &outcome.by);
            let voters = request.approval().into_iter().flat_map(|it| &it.votes).map(|vote| &vote.by);
            let acknowledged = request.question().and_then(|it| it.acknowledged_by.as_ref()).map(PersonName::as_str);
            let names = deciders.chain(voters).map(String::as_str).chain(acknowledged);
            names.chain([request.from.as_str(), request.to.name()]).any(|name| match_key(name) == person.key())
        };
        let is_prompt = self.without_checkin_prompts && request.kind.is_checkin_call();
        let texts: &[&str] = if is_prompt { &[answer] } else { &[&request.title, &request.body, answer] };
        self.person.as_ref().is_none_or(involves) && (is_commented || self.terms.are_in(texts))
    }
}

/// A part of a selection. That of a search may be short or empty although more follows.
pub struct Page {
    /// Each with the time that orders it.
    pub requests: Vec<(Time, Summary)>,
    /// The selection's `after` for the next page, if there is one.
    pub next: Option<(Time, RequestId)>,
}

#[derive(Clone, Debug, Default)]
pub struct EventFilter {
    pub kinds: Vec<EventKind>,
    /// An agent or a person.
    pub by: Option<String>,
    pub thread: Option<RequestId>,
    pub since: Option<Time>,
    /// The first instant that is left out.
    pub until: Option<Time>,
    pub terms: SearchTerms,
    /// The requests whose events count as holding `terms`, since their title or id does.
    pub named: HashSet<RequestId>,
}

impl EventFilter {
    /// Whoever asks for approvals also means those that were not the last one needed.
    pub fn all_kinds(&self) -> impl Iterator<Item = EventKind> {
        self.kinds.iter().copied().chain(self.kinds.contains(&EventKind::Approved).then_some(EventKind::Voted))
    }

    pub fn has_time(&self, time: Time) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }

    pub fn matches(&self, event: &Event) -> bool {
        let requests = || event.request.iter().chain(&event.thread);
        (self.kinds.is_empty() || self.all_kinds().any(|kind| kind == event.kind))
            && self.by.as_deref().is_none_or(|by| event.by.as_deref().map(match_key) == Some(match_key(by)))
            && self.thread.as_ref().is_none_or(|wanted| requests().any(|id| id == wanted))
            && self.has_time(event.at)
            && (self.terms.are_in(&[event.text.as_deref().unwrap_or_default()])
                || requests().any(|id| self.named.contains(id)))
    }
}

/// Words that must all occur, as they were typed but in any letter case.
#[derive(Clone, Debug, Default)]
pub struct SearchTerms(Vec<Term>);

#[derive(Clone, Debug)]
struct Term {
    word: String,
    in_text: Regex,
    /// JSON spells some characters otherwise.
    in_json: Regex,
}

impl FromStr for SearchTerms {
    type Err = Refusal;

    fn from_str(typed: &str) -> Result<Self, Refusal> {
        let too_long = || Refusal::invalid("q", format!("A search has at most {LONGEST_SEARCH} characters."));
        if typed.chars().nth(LONGEST_SEARCH).is_some() {
            return Err(too_long());
        }
        let pattern =
            |text: &str| RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().map_err(|_| too_long());
        let term = |word: &str| {
            let quoted = serde_json::Value::from(word).to_string();
            Ok(Term { word: word.into(), in_text: pattern(word)?, in_json: pattern(&quoted[1..quoted.len() - 1])? })
        };
        typed.split_whitespace().map(term).collect::<Result<_, _>>().map(Self)
    }
}

impl SearchTerms {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|term| term.word.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_in(&self, texts: &[&str]) -> bool {
        self.0.iter().all(|term| texts.iter().any(|text| term.in_text.is_match(text)))
    }

    /// Whether a record with this JSON could match, which saves parsing most.
    pub fn may_be_in(&self, json: &str) -> bool {
        self.0.iter().all(|term| term.in_json.is_match(json))
    }
}

//! `crewline log` prints the audit log.

use std::collections::VecDeque;

use chrono::{Local, NaiveDate, NaiveTime, Utc};

use super::context::Context;
use super::exit::{Exit, Result};
use super::output::{Format, one_line};
use crate::domain::{Event, EventKind, RequestId, Span, Time, earlier, match_key};
use crate::wire::EventPage;

const PAGE: usize = 500;

/// Print the team's audit log, oldest first
///
/// With --json, each event is one line of JSON.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crewline log --kind approved,rejected --actor ana --since 7d
  crewline log --last 10 --follow")]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// Start with only the latest N that match
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<usize>,
    /// Keep printing events as they happen
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Default, clap::Args)]
struct Filter {
    /// Only these kinds of event
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',', ignore_case = true)]
    kinds: Vec<EventKind>,
    /// Only what this agent or person did
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only what happened to this request, or in its thread
    #[arg(long, value_name = "ID")]
    request: Option<RequestId>,
    /// Only from this time on: an age like 2h, a day like 2027-01-05, or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Time>,
}

impl Filter {
    fn admits(&self, event: &Event) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&event.kind))
            && self.actor.as_deref().is_none_or(|actor| event.by.as_deref().map(match_key) == Some(match_key(actor)))
            && (self.request.is_none() || self.request == event.request || self.request == event.thread)
            && self.since.is_none_or(|since| event.at >= since)
    }
}

fn moment(text: &str) -> std::result::Result<Time, &'static str> {
    let age = || text.parse().ok().map(|Span(age)| earlier(Utc::now(), age));
    let day = || text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_local_timezone(Local).earliest();
    let moment = text.parse().ok().or_else(|| day().map(|start| start.to_utc())).or_else(age);
    moment.ok_or("write an age like 2h, a day like 2027-01-05, or a time like 2027-01-05T09:00:00Z")
}

pub async fn run(args: Args, context: &Context) -> Result {
    let client = context.client()?;
    let path = format!("/v1/teams/{}/events", context.team(&client).await?);
    let query = |after: i64| [("after", after.to_string()), ("limit", PAGE.to_string())];
    let (mut after, mut caught_up, mut unprinted) = (0, false, VecDeque::new());
    while !caught_up || args.follow {
        let page: EventPage = match caught_up {
            false => client.get(&path, &query(after)).await?,
            true => {
                client
                    .poll(&path, &query(after), |answer| answer.is_ok_and(|page: &EventPage| !page.items.is_empty()))
                    .await?
            }
        };
        let limit = args.last.filter(|_| !caught_up);
        (after, caught_up) = (page.next, caught_up || page.items.is_empty() || page.next >= page.last);
        unprinted.extend(page.items.into_iter().filter(|event| args.filter.admits(event)));
        if let Some(limit) = limit {
            unprinted.drain(..unprinted.len().saturating_sub(limit));
            if !caught_up {
                continue;
            }
        }
        for event in unprinted.drain(..) {
            if !args.format.offer(&event, describe)? {
                return Ok(Exit::Success);
            }
        }
    }
    Ok(Exit::Success)
}

fn describe(event: &Event) -> String {
    let at = event.at.with_timezone(&Local).format("%F %T");
    let request = event.request.as_ref().map_or("-", RequestId::as_str);
    let who = event.by.as_deref().map_or("the bridge".into(), |by| format!("{} via {}", one_line(by), event.via));
    let text = event.text.as_deref().map(|text| format!(": {}", one_line(text))).unwrap_or_default();
    format!("{at}  {request:10}  {:17}  {who}{text}", event.kind)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Via;
    use crate::domain::names::TeamName;

    #[test]
    fn an_event_must_pass_every_filter() {
        let (at, thread) = (moment("2027-01-05T09:00:00+01:00").unwrap(), RequestId::new());
        let comment = Event::new(EventKind::Comment, &TeamName::default(), at).by("Tech Lead", Via::Api);
        let event = Event { request: Some(RequestId::new()), thread: Some(thread.clone()), ..comment };
        let all = || Filter {
            kinds: vec![EventKind::Approved, EventKind::Comment],
            actor: Some("tech-lead".into()),
            request: Some(thread.clone()),
            since: moment("2027-01-05T08:00:00Z").ok(),
        };
        assert!(all().admits(&event) && Filter::default().admits(&event));
        assert!(!Filter { kinds: vec![EventKind::Approved], ..all() }.admits(&event));
        assert!(!Filter { actor: Some("ana".into()), ..all() }.admits(&event));
        assert!(!Filter { request: Some(RequestId::new()), ..all() }.admits(&event));
        assert!(!Filter { since: moment("2027-01-07").ok(), ..all() }.admits(&event));
    }
}

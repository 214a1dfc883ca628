//! `crewline log` prints the audit log.

use chrono::{Days, Local, NaiveDate, NaiveTime, Utc};

use super::output::{self, Format, one_line};
use super::{Context, Exit, Result};
use crate::domain::{Event, EventKind, RequestId, Span, Time, earlier};
use crate::text::csv;
use crate::wire::EventPage;

const PAGE: usize = 500;

/// Print the team's audit log, oldest first
///
/// With --json, each event is one line of JSON.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crewline log --kind approved,rejected --actor ana --since 7d
  crewline log --kind approved --since 2027-01-01 --until 2027-01-31 --csv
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
    /// Print CSV, whose cells a spreadsheet reads as text
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
struct Filter {
    /// Only these kinds of event. `approved` includes `voted`, an approval that was not the last one needed
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',', ignore_case = true)]
    kinds: Vec<EventKind>,
    /// Only what this agent or person did
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only what happened to this request, or in its thread
    #[arg(long, value_name = "ID")]
    request: Option<RequestId>,
    /// Only from this time on: an age like 2h, a day like 2027-01-05, or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, Days::new(0)))]
    since: Option<Time>,
    /// Only up to this time. A day counts to its end
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, Days::new(1)))]
    until: Option<Time>,
}

impl Filter {
    fn query(&self, after: i64, last: Option<usize>) -> Vec<(&'static str, String)> {
        let fields = [
            ("after", Some(after.to_string())),
            ("last", last.map(|count| count.to_string())),
            ("limit", Some(PAGE.to_string())),
            ("details", Some(true.to_string())),
            ("kind", self.kinds.iter().map(EventKind::to_string).reduce(|all, kind| format!("{all},{kind}"))),
            ("actor", self.actor.clone()),
            ("request", self.request.as_ref().map(RequestId::to_string)),
            ("since", self.since.map(|time| time.to_rfc3339())),
            ("until", self.until.map(|time| time.to_rfc3339())),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

/// A day stands for the midnight that is `ahead` of its start.
fn moment(text: &str, ahead: Days) -> std::result::Result<Time, &'static str> {
    let age = || text.parse().ok().map(|Span(age)| earlier(Utc::now(), age));
    let midnight =
        |day: NaiveDate| day.checked_add_days(ahead)?.and_time(NaiveTime::MIN).and_local_timezone(Local).earliest();
    let day = || text.parse().ok().and_then(midnight).map(|start| start.to_utc());
    let moment = text.parse().ok().or_else(day).or_else(age);
    moment.ok_or("write an age like 2h, a day like 2027-01-05, or a time like 2027-01-05T09:00:00Z")
}

pub async fn run(args: Args, context: &Context) -> Result {
    let client = context.client()?;
    let path = format!("/v1/teams/{}/events", context.team(&client).await?);
    let (mut after, mut caught_up, mut last, mut is_empty) = (0, false, args.last, true);
    let mut head = args.csv.then_some(csv::HEAD);
    while !caught_up || args.follow {
        let query = args.filter.query(after, last.take());
        let page: EventPage = match caught_up {
            false => client.get(&path, &query).await?,
            true => client.poll(&path, &query, |answer| answer.is_ok_and(|page: &EventPage| page.next > after)).await?,
        };
        output::print(head.take().unwrap_or_default())?;
        (after, caught_up) = (page.next, caught_up || page.next == after || page.next >= page.last);
        is_empty &= page.items.is_empty();
        for event in page.items {
            if !args.format.offer(&event, |event| if args.csv { csv::row(event, &Local) } else { describe(event) })? {
                return Ok(Exit::Success);
            }
        }
    }
    if is_empty {
        output::note("No event matches.");
    }
    Ok(Exit::Success)
}

fn describe(event: &Event) -> String {
    let at = event.at.with_timezone(&Local).format("%F %T");
    let request = event.request.as_ref().map_or("-", RequestId::as_str);
    let who = event.by.as_deref().map_or("the bridge".into(), |by| format!("{} via {}", one_line(by), event.via));
    let title = event.title.as_deref().filter(|_| event.title != event.text);
    let title = title.map(|title| format!("  \"{}\"", one_line(title))).unwrap_or_default();
    let hash = event.sha256.as_ref().map(|hash| format!("  sha256 {hash}")).unwrap_or_default();
    let text = event.text_in(&Local).map(|text| format!(": {}", one_line(&text))).unwrap_or_default();
    format!("{at}  {request:10}  {:17}  {who}{title}{hash}{text}", event.kind)
}

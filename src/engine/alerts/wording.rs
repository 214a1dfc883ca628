//! Words a group of alerts as one card, which is short however many they are.

use std::collections::BTreeMap;

use crate::domain::{Priority, counted, distinct};
use crate::text::clip;
use crate::text::markdown::literal;
use crate::wire::{Alert, Labels};

const MOST_LISTED: usize = 6;
const TITLE_CHARS: usize = 100;
const LINE_CHARS: usize = 120;
const DESCRIPTION_CHARS: usize = 400;
const LINK_BYTES: usize = 250;
/// The title says these, or they say nothing to a person.
const UNSHOWN_LABELS: [&str; 3] = ["alertname", "severity", "grafana_folder"];

fn value<'a>(labels: &'a Labels, name: &str) -> Option<&'a str> {
    let (_, value) = labels.iter().flatten().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.trim()).filter(|value| !value.is_empty())
}

pub(super) fn priority(alert: &Alert) -> Priority {
    match value(&alert.labels, "severity").map(str::to_lowercase).as_deref() {
        Some("info") => Priority::Low,
        Some("warning") => Priority::Normal,
        _ => Priority::Urgent,
    }
}

fn name(alert: &Alert) -> &str {
    value(&alert.labels, "alertname").unwrap_or("An alert")
}

fn summary(alert: &Alert) -> &str {
    value(&alert.annotations, "summary").unwrap_or(name(alert))
}

/// The labels for which `wanted` holds, as `name=value`.
fn labels(alert: &Alert, wanted: impl Fn(&str, &str) -> bool) -> String {
    let is_shown = |key: &str| !UNSHOWN_LABELS.contains(&key) && !key.starts_with("__");
    let shown = alert.labels.iter().flat_map(BTreeMap::iter).filter(|(key, value)| is_shown(key) && wanted(key, value));
    Vec::from_iter(shown.map(|(key, value)| format!("{key}={value}"))).join(", ")
}

/// The title and the body. `firing` has the most severe first, and `unlisted` more are firing beside them.
pub(super) fn card(firing: &[&Alert], unlisted: usize, resolved: usize) -> (String, String) {
    let (Some(first), count) = (firing.first(), firing.len() + unlisted) else {
        return (format!("{} firing", counted(unlisted, "alert")), String::new());
    };
    let is_shared = |key: &str, own: &str| {
        firing.iter().all(|it| it.labels.iter().any(|all| all.get(key).is_some_and(|it| it == own)))
    };
    let has_one_summary = firing.iter().all(|alert| summary(alert) == summary(first));
    let names = distinct(firing.iter().take(100).map(|alert| name(alert)));
    let subject = if has_one_summary { summary(first).into() } else { names.join(", ") };
    let mut lines = Vec::new();
    if count == 1 {
        let description = value(&first.annotations, "description").or(value(&first.annotations, "message"));
        lines.extend(description.map(|text| clip(text, DESCRIPTION_CHARS)));
    } else {
        for alert in firing.iter().take(MOST_LISTED) {
            let own = labels(alert, |key, own| !is_shared(key, own));
            let line = match summary(alert) {
                _ if has_one_summary && !own.is_empty() => own,
                said if said == name(alert) && !own.is_empty() => format!("{said}: {own}"),
                said => said.into(),
            };
            lines.push(format!("• {}", clip(&line, LINE_CHARS)));
        }
        lines.extend((count > lines.len()).then(|| format!("… and {} more", count - lines.len())));
    }
    lines.extend((resolved > 0).then(|| format!("{} cleared.", counted(resolved, "other alert"))));
    lines.extend(Some(clip(&labels(first, is_shared), LINE_CHARS)).filter(|shared| !shared.is_empty()));
    let mut lines = Vec::from_iter(lines.iter().map(|line| literal(line)));
    for (label, url) in
        [("Runbook", value(&first.annotations, "runbook_url")), ("Source", first.generator_url.as_deref())]
    {
        let url = url.and_then(|url| url::Url::parse(url).ok()).filter(|url| matches!(url.scheme(), "http" | "https"));
        lines.extend(
            url.filter(|url| url.as_str().len() <= LINK_BYTES).map(|url| format!("{label}: {}", literal(url.as_str()))),
        );
    }
    let subject = clip(&subject, TITLE_CHARS);
    (if count == 1 { subject } else { format!("{subject} ({count} alerts)") }, lines.join("\n"))
}

/// All that the first few alerts say, for an agent to read.
pub(super) fn in_full(firing: &[&Alert]) -> String {
    const MOST_GIVEN: usize = 20;
    const VALUE_CHARS: usize = 300;
    const ALERT_CHARS: usize = 2000;
    let describe = |alert: &&Alert| {
        let pairs = [&alert.labels, &alert.annotations].into_iter().flatten().flatten();
        let pairs = pairs.map(|(key, value)| format!("{key}: {}", clip(value, VALUE_CHARS)));
        clip(
            &Vec::from_iter(pairs.chain(alert.generator_url.clone().filter(|url| !url.is_empty()))).join("; "),
            ALERT_CHARS,
        )
    };
    let rest = (firing.len() > MOST_GIVEN).then(|| format!("… and {} more", firing.len() - MOST_GIVEN));
    Vec::from_iter(firing.iter().take(MOST_GIVEN).map(describe).chain(rest)).join("\n")
}

//! Sorts a reply's text under its four labels, whether it is written as lines or as JSON.

use regex::regex;
use serde_json::{Map, Value};

use super::phrases;
use crate::domain::lines;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Nothing,
    Updates,
}

#[derive(Debug, Default)]
pub struct ParsedReply {
    pub status: Option<Status>,
    pub urgent_sent: bool,
    pub tasks: Vec<String>,
    pub has_report_label: bool,
    /// The report, and any other line among the labels that belongs to none of them.
    pub body: Vec<String>,
    /// What stands before the labels, or outside the code block or JSON that holds them.
    pub asides: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Label {
    Status,
    UrgentSent,
    TasksCreated,
    Report,
}

impl Label {
    fn named(name: &str) -> Option<Self> {
        lines::words(name).replace(' ', "").parse().ok()
    }
}

type Sections = Vec<(Label, Vec<String>)>;

pub fn read(text: &str) -> ParsedReply {
    let (asides, sections) = from_json(text).unwrap_or_else(|| from_lines(text));
    let mut reply = ParsedReply { asides, ..ParsedReply::default() };
    for (label, lines) in sections {
        reply.take(label, lines);
    }
    reply
}

fn from_json(text: &str) -> Option<(Vec<String>, Sections)> {
    const BRACES_TRIED: usize = 8;
    text.match_indices('{').take(BRACES_TRIED).find_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Map<String, Value>>();
        let object = values.next()?.ok()?;
        let (before, after) = (&text[..start], &text[start + values.byte_offset()..]);
        let (mut asides, labels_outside) = from_lines(&format!("{before}\n{after}"));
        asides.retain(|line| !lines::is_bare_fence(line));
        let mut sections = Vec::new();
        for (key, value) in &object {
            match Label::named(key) {
                Some(label) => sections.push((label, json_lines(value))),
                None => {
                    asides.extend(json_lines(value).iter().map(|line| format!("{key}: {}", lines::unbulleted(line))))
                }
            }
        }
        // Otherwise the JSON is something that the agent quotes.
        (labels_outside.is_empty() && !sections.is_empty()).then_some((asides, sections))
    })
}

fn json_lines(value: &Value) -> Vec<String> {
    let item = |item: &Value| match item {
        Value::Object(fields) => fields.values().flat_map(json_lines).collect::<Vec<_>>().join(", "),
        _ => json_lines(item).iter().map(|line| lines::unbulleted(line)).collect::<Vec<_>>().join(" "),
    };
    match value {
        Value::Null | Value::Bool(false) => Vec::new(),
        Value::String(text) => lines::of(text).into_iter().map(String::from).collect(),
        Value::Array(items) => items.iter().map(|value| format!("- {}", item(value))).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| format!("- {key}: {}", item(value))).collect(),
        _ => vec![value.to_string()],
    }
}

fn from_lines(text: &str) -> (Vec<String>, Sections) {
    let lines = lines::of(text);
    let (mut asides, mut sections) = (Vec::new(), Sections::new());
    let mut wrapper = None;
    let mut wrapper_end = None;
    for (index, line) in lines.iter().enumerate() {
        if wrapper_end.is_some_and(|end| index >= end) {
            asides.extend((wrapper_end != Some(index)).then(|| line.to_string()));
            continue;
        }
        let (before, labelled) = split_line(line, &sections);
        match sections.last_mut() {
            Some((_, lines)) => lines.extend(before),
            None => {
                if let Some(run) = lines::fence(line) {
                    wrapper = wrapper.xor(Some((asides.len(), run)));
                }
                asides.extend(before);
                if let Some((opening, run)) = wrapper.filter(|_| !labelled.is_empty()) {
                    if asides.get(opening).is_some_and(|line| lines::is_bare_fence(line)) {
                        asides.remove(opening);
                    }
                    wrapper_end = lines.iter().rposition(|line| lines::closes(line, run)).filter(|end| *end > index);
                }
            }
        }
        sections.extend(labelled);
    }
    (asides, sections)
}

/// The text before the line's first label, and each label with its value.
fn split_line(line: &str, earlier: &Sections) -> (Option<String>, Sections) {
    let label_pattern = regex!(
        r"(?i)(?<open>[*_`]*)(?<name>status|urgent\\?[-_ ]?sent|tasks\\?[-_ ]?created|report)(?<close>[*_`]*) *(?<sign>[:：=|]|[-–—] |$)(?<late>[*_`]+(?: |$))?"
    );
    let mut seen: Vec<_> = earlier.iter().map(|(label, _)| *label).collect();
    let mut cuts = Vec::new();
    let first_word = line.len() - lines::unbulleted(line).trim_start_matches(|c: char| !c.is_alphanumeric()).len();
    for found in label_pattern.captures_iter(line) {
        let (Some(label), Some(name)) = (Label::named(&found["name"]), found.name("name")) else { continue };
        let whole = found.get_match();
        let before = &line[..whole.start()];
        let is_in_report = seen.last() == Some(&Label::Report);
        let is_shouted = !name.as_str().contains(char::is_lowercase);
        let is_placed = name.start() == first_word
            || (matches!(&found["sign"], ":" | "=")
                && !before.ends_with(char::is_alphanumeric)
                && (is_shouted || (!cuts.is_empty() && !is_in_report)));
        // A label that comes again is part of the text, except that "Report" may have been the title.
        let is_fresh = !seen.contains(&label) || (label == Label::Report && !is_in_report);
        if is_placed && is_fresh {
            seen.push(label);
            let is_open = !found["open"].is_empty() && found["close"].is_empty() && found.name("late").is_none();
            cuts.push((label, whole.range(), is_open.then(|| found["open"].to_owned())));
        }
    }
    let Some((_, first, _)) = cuts.first() else { return (Some(line.into()), Vec::new()) };
    let before = (first.start > first_word).then(|| line[..first.start].trim_end().to_owned());
    let ends = cuts.iter().skip(1).map(|(_, range, _)| range.start).chain([line.len()]);
    let labelled = cuts.iter().zip(ends).map(|((label, range, open_emphasis), end)| {
        let value = &line[range.end..end];
        let value = open_emphasis.as_ref().map_or_else(|| value.to_owned(), |mark| value.replacen(mark, "", 1));
        (*label, vec![value.trim_end_matches([',', ';', '|', ' ']).trim().to_owned()])
    });
    (before, labelled.collect())
}

impl ParsedReply {
    fn take(&mut self, label: Label, mut lines: Vec<String>) {
        let remark_pattern = regex!(r"[,.;:(—–]|\s-\s");
        self.has_report_label |= label == Label::Report;
        let Some(first) = lines.iter().position(|line| !line.trim().is_empty()) else { return };
        let value = lines::unbulleted(&lines[first]);
        let (head, remark) =
            remark_pattern.find(value).map_or((value, ""), |mark| (&value[..mark.start()], &value[mark.end()..]));
        let (head, remark) = (lines::words(head), remark.trim().trim_end_matches(')').to_owned());
        let mut taken = first + 1;
        match (label, head.as_str()) {
            (Label::Report, _) => taken = first,
            (Label::Status, "updates" | "update" | "news" | "has updates" | "updates found" | "updates available") => {
                self.status = Some(Status::Updates);
                self.body.extend(Some(remark).filter(|remark| !remark.is_empty()));
            }
            // "Status: OK" may be about one thing among others, so it doesn't speak for the whole reply.
            (Label::Status, "ok" | "okay") if remark.is_empty() => self.asides.push(format!("Status: {value}")),
            (Label::Status, _) if phrases::is_all_clear(&head) => {
                self.status = Some(Status::Nothing);
                self.body.extend(Some(remark).filter(|remark| !remark.is_empty()));
            }
            (Label::Status, _) => self.body.push(format!("Status: {value}")),
            (Label::UrgentSent, "yes" | "y" | "true" | "sent" | "1") => self.urgent_sent = true,
            (Label::UrgentSent | Label::TasksCreated, _) if is_none(&head) => self.asides.push(remark),
            (Label::UrgentSent, _) => self.body.push(format!("Urgent alert: {value}")),
            (Label::TasksCreated, _) => {
                let listed = lines[taken..].iter().take_while(|line| lines::is_bullet(line)).count();
                let is_count = listed > 0 && head.parse::<usize>().is_ok() && remark.is_empty();
                match lines::is_bullet(&lines[first]) {
                    true => self.tasks.push(value.into()),
                    false if is_count => {}
                    false => self.tasks.extend(inline_tasks(value)),
                }
                self.tasks.extend(lines[taken..taken + listed].iter().map(|line| lines::unbulleted(line).to_owned()));
                self.tasks.retain(|task| !task.is_empty());
                taken += listed;
            }
        }
        self.body.extend(lines.drain(taken..));
    }
}

fn is_none(words: &str) -> bool {
    [
        "",
        "no",
        "n",
        "false",
        "0",
        "null",
        "nil",
        "not needed",
        "none needed",
        "none created",
        "no tasks",
        "no new tasks",
        "no tasks created",
    ]
    .contains(&words)
        || phrases::is_all_clear(words)
}

/// Commas part tasks only inside brackets, since a task's own title may have one.
fn inline_tasks(value: &str) -> Vec<String> {
    serde_json::from_str(value).unwrap_or_else(|_| {
        let bracketed = value.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
        let separator = if bracketed.is_some() && !value.contains(';') { ',' } else { ';' };
        bracketed.unwrap_or(value).split(separator).map(|task| task.trim().to_owned()).collect()
    })
}

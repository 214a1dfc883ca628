//! Reads a handoff from text. Whatever fits no field is kept in the notes.
//!
//! One layout is `Handoff: A → B` with Task, Context, Inputs and Expected Output. The other is `Handoff: summary` with
//! Remaining, Done, Files and Acceptance. They may be mixed.

use regex::regex;
use unicode_normalization::UnicodeNormalization;

use super::label::{Label, Part};
use crate::domain::{AgentName, Brief, Field, lines};

#[derive(Debug, Default, PartialEq)]
pub struct Parsed {
    pub source: Option<String>,
    pub target: Option<String>,
    /// The Thread line as written: an id, or prose.
    pub thread: Option<String>,
    pub brief: Brief,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("The text holds more than one handoff. Send each task as a handoff of its own.")]
pub struct SeveralHandoffs;

struct Section<'a> {
    label: Label<'a>,
    below: Vec<&'a str>,
}

pub fn parse(text: &str) -> Result<Parsed, SeveralHandoffs> {
    let mut lines = lines::of(text);
    let after = unwrap_fence(&mut lines);
    let (before, sections) = split(&lines);
    if holds_several(&sections) {
        return Err(SeveralHandoffs);
    }
    let names_task = sections.iter().any(|section| section.label.part == Part::Field(Field::Task));
    let mut parsed = Parsed::default();
    parsed.add(Field::Notes, &lines::joined(&before));
    for section in &sections {
        parsed.take(section, names_task);
    }
    parsed.add(Field::Notes, &lines::joined(&after));
    Ok(parsed)
}

/// Removes a code fence that holds the handoff itself, and returns what follows it.
fn unwrap_fence<'a>(lines: &mut Vec<&'a str>) -> Vec<&'a str> {
    let Some(first_label) = lines.iter().position(|line| Label::read(line).is_some()) else { return Vec::new() };
    let fences: Vec<_> = (0..first_label).filter_map(|index| Some((index, lines::fence(lines[index])?))).collect();
    let Some(&(opening, run)) = fences.last().filter(|_| fences.len() % 2 == 1) else { return Vec::new() };
    if lines::is_bare_fence(lines[opening]) {
        lines.remove(opening);
    } else {
        lines[opening] = lines[opening].trim_start()[run.len()..].trim_start();
    }
    let Some(closing) = lines.iter().skip(opening).rposition(|line| lines::closes(line, run)) else {
        return Vec::new();
    };
    lines.drain(opening + closing..).skip(1).collect()
}

/// The lines before the first label, and each label with the lines under it.
fn split<'a>(lines: &[&'a str]) -> (Vec<&'a str>, Vec<Section<'a>>) {
    let mut before = Vec::new();
    let mut sections: Vec<Section> = Vec::new();
    for (line, is_code) in lines.iter().zip(lines::in_code(lines)) {
        let open_field = sections.last().map(|section| &section.label).filter(|label| !is_addressing(label.part));
        let label = Label::read(line).filter(|label| match label.part {
            _ if is_code => false,
            // Further down, "From" and "To" are as likely to be dates or folders.
            Part::Source | Part::Target => open_field.is_none() && name(&label.value).is_some(),
            _ => open_field.is_none_or(|outer| !label.is_nested_in(outer)),
        });
        match (label, sections.last_mut()) {
            (Some(label), _) => sections.push(Section { label, below: Vec::new() }),
            (None, Some(section)) => section.below.push(line),
            (None, None) => before.push(*line),
        }
    }
    (before, sections)
}

fn is_addressing(part: Part) -> bool {
    matches!(part, Part::Header | Part::Source | Part::Target)
}

fn holds_several(sections: &[Section]) -> bool {
    let labels = || sections.iter().map(|section| &section.label);
    let count = |part| labels().filter(|label| label.part == part).count();
    let headers = labels().filter(|label| label.part == Part::Header && !label.value.is_empty()).count();
    headers > 1 || count(Part::Field(Field::Task)) > 1 || count(Part::Remaining) > 1 || count(Part::Target) > 1
}

impl Parsed {
    fn take(&mut self, Section { label, below }: &Section, names_task: bool) {
        let below = lines::joined(below);
        let whole = [label.value.as_str(), &below].join("\n");
        let whole = whole.trim_matches('\n');
        let (first_line, others) = whole.split_once('\n').unwrap_or((whole, ""));
        let leftover = match label.part {
            Part::Header => return self.take_header(label, whole, &below, names_task),
            Part::Source if self.source.is_none() => {
                self.source = name(first_line);
                others
            }
            Part::Target if self.target.is_none() => {
                self.target = name(first_line);
                others
            }
            Part::Thread if self.thread.is_none() => {
                self.thread = Some(first_line.to_owned()).filter(|line| !line.is_empty());
                others
            }
            Part::Source | Part::Target | Part::Thread => &format!("{}\n{below}", label.line.trim()),
            Part::Field(Field::Deadline) => {
                self.add(Field::Deadline, first_line.trim_start_matches("- "));
                others
            }
            Part::Remaining => return self.add(Field::Task, whole),
            Part::Field(field) => return self.add(field, whole),
        };
        self.add(Field::Notes, leftover);
    }

    fn take_header(&mut self, label: &Label, whole: &str, below: &str, names_task: bool) {
        let Some(route) = Parties::read(&label.value, names_task || label.is_heading) else {
            return self.add(Field::Task, whole);
        };
        if self.source.is_some() || self.target.is_some() {
            self.add(Field::Notes, &label.value);
        }
        self.source = self.source.take().or(route.source);
        self.target.get_or_insert(route.target);
        for text in [route.remark, below] {
            self.add(if names_task { Field::Notes } else { Field::Task }, text);
        }
    }

    fn add(&mut self, field: Field, text: &str) {
        let text = text.trim_matches('\n');
        if text.is_empty() {
            return;
        }
        let brief = &mut self.brief;
        let value = match field {
            Field::Task => &mut brief.task,
            Field::Context => &mut brief.context,
            Field::Inputs => &mut brief.inputs,
            Field::ExpectedOutput => &mut brief.expected_output,
            Field::Protocol => brief.protocol.get_or_insert_default(),
            Field::Deadline => brief.deadline.get_or_insert_default(),
            Field::Notes => brief.notes.get_or_insert_default(),
        };
        if !value.is_empty() {
            value.push_str("\n\n");
        }
        value.push_str(text);
    }
}

struct Parties<'a> {
    source: Option<String>,
    target: String,
    remark: &'a str,
}

impl<'a> Parties<'a> {
    /// Unless a route is `expected`, "move the cache -> disk" is taken for a summary.
    fn read(text: &'a str, expected: bool) -> Option<Self> {
        let route = regex!(
            r"(?xi)^
        (?: from\s+(?<from>.+?)\s+to\s | to\s | (?:from\s)? (?<source>.*?) (?<arrow>[-=–—]+>|[→⇒⟶➔➜➝➞➡]|-+&gt;) )
        (?<target>.+?) (?: (?::|,|\s[-–—|]\s) (?<remark>.*) | (?<aside>\(.*) )? $"
        );
        let found = route.captures(text)?;
        let group =
            |names: [&str; 2]| names.iter().find_map(|name| found.name(name)).map(|group| group.as_str().trim());
        let source = match group(["from", "source"]).filter(|source| !source.is_empty()) {
            Some(source) => Some(name(source)?),
            None => None,
        };
        let target = name(&found["target"])?;
        let is_clearly_a_name =
            |name: &String| !name.contains(' ') || name.split(' ').all(|word| !word.starts_with(char::is_lowercase));
        let is_route = expected || source.iter().chain([&target]).all(is_clearly_a_name);
        is_route.then(|| Self { source, target, remark: group(["remark", "aside"]).unwrap_or_default() })
    }
}

/// An agent's name, less any `@`, brackets, emphasis or emoji around it.
fn name(text: &str) -> Option<String> {
    const MOST_WORDS: usize = 4;
    let text: String = text.nfc().collect();
    let name: AgentName = text.trim_matches(|c: char| !c.is_alphanumeric()).parse().ok()?;
    (name.as_str().split(' ').count() <= MOST_WORDS).then(|| name.to_string())
}

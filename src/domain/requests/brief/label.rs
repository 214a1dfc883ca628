//! Recognises the line that starts a part of a handoff.

use regex::regex;

use crate::domain::{Field, lines};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// The `Handoff` line: a route, or a summary of the work.
    Header,
    Source,
    Target,
    Thread,
    Remaining,
    Field(Field),
}

pub struct Label<'a> {
    pub part: Part,
    /// The rest of the line.
    pub value: String,
    pub line: &'a str,
    pub is_heading: bool,
    is_bullet: bool,
}

fn part(name: &str) -> Option<Part> {
    let key = name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    Some(match key.as_str() {
        "handoff" | "taskhandoff" | "agenthandoff" | "handoffsummary" => Part::Header,
        "from" | "source" | "sourceagent" => Part::Source,
        "to" | "target" | "targetagent" => Part::Target,
        "thread" => Part::Thread,
        "remaining" | "remainingwork" | "remainingtasks" | "whatremains" => Part::Remaining,
        "task" | "tasks" => Part::Field(Field::Task),
        "context" | "background" | "done" | "whatwasdone" | "workdone" => Part::Field(Field::Context),
        "input" | "inputs" | "file" | "files" | "fileschanged" | "changedfiles" | "filesmodified" | "relevantfiles" => {
            Part::Field(Field::Inputs)
        }
        "expectedoutput" | "expectedoutputs" | "deliverable" | "deliverables" | "acceptance" | "acceptancecriteria" => {
            Part::Field(Field::ExpectedOutput)
        }
        "protocol" | "protocols" => Part::Field(Field::Protocol),
        "deadline" | "due" | "duedate" => Part::Field(Field::Deadline),
        "note" | "notes" => Part::Field(Field::Notes),
        _ => return None,
    })
}

impl<'a> Label<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        let label = regex!(
            r"(?xi)^[\s>]*
        (?<bullet>(?:[-*+•]|[0-9]{1,2}[.)])\s+)? (?<heading>\#{1,6}\s*)? (?:[\p{So}\x{fe0f}]+\s*)?
        (?<open>[*_]{1,3})? (?:[\p{So}\x{fe0f}]+\s*)?
        (?<name>(?:(?:task|agent)\ )?hand[-\ ]?off(?:\ summary)? | [a-z]+(?:[-_\ ][a-z]+){0,3}(?:\(s\))?)
        (?<rest>.*)$"
        );
        let found = label.captures(line)?;
        let part = part(&found["name"])?;
        let is_heading = found.name("heading").is_some();
        let emphasis = found.name("open").map(|open| open.as_str());
        let is_marked = is_heading || emphasis.is_some();

        // Emphasis closes before the colon, after it, or somewhere in the value.
        let rest = emphasis.map_or_else(|| found["rest"].to_owned(), |mark| found["rest"].replacen(mark, "", 1));
        let rest = rest.trim();
        let after_dash = || ["- ", "– ", "— "].iter().find_map(|dash| rest.strip_prefix(dash));
        let value = match rest.strip_prefix([':', '：']) {
            Some(value) => value,
            None if is_marked && rest.is_empty() => rest,
            None if part == Part::Header && (rest.starts_with("from ") || rest.starts_with("to ")) => {
                (is_marked || rest.contains(':')).then_some(rest)?
            }
            None if part == Part::Header && is_heading => after_dash().unwrap_or(rest),
            None => after_dash().filter(|_| is_marked)?,
        };
        Some(Self { part, value: value.trim().into(), line, is_heading, is_bullet: found.name("bullet").is_some() })
    }

    /// Whether this is an item within the value of `outer`, which only looks like a label.
    pub fn is_nested_in(&self, outer: &Label) -> bool {
        let deeper = lines::indent(self.line) > lines::indent(outer.line);
        if self.is_bullet { deeper || !outer.is_bullet } else { deeper && outer.is_bullet }
    }
}

//! What one agent file says about its agent.

use std::path::PathBuf;

use regex::regex;
use unicode_segmentation::UnicodeSegmentation;

use super::front_matter::Document;
use super::{Found, Problem, files};
use crate::domain::names::LONGEST_NAME;
use crate::domain::{AgentName, BadName};
use crate::runner::Persona;

pub struct AgentFile {
    pub path: PathBuf,
    /// The `name` in the front matter under `.claude/agents`, and the file's name everywhere else.
    pub id: String,
    document: Result<Document, String>,
}

impl AgentFile {
    pub fn read(path: PathBuf) -> Self {
        let document = files::read(&path).map_err(|problem| problem.cause).and_then(|text| Document::parse(&text));
        let mut file = Self { id: without_extension(&files::name_of(&path)).into(), path, document };
        if let Some(name) = file.get("name").filter(|_| file.is_for_claude()) {
            file.id = name;
        }
        file
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.document.as_ref().ok()?.get(key)
    }

    fn is_for_claude(&self) -> bool {
        self.path.ancestors().any(|folder| folder.ends_with(".claude/agents"))
    }

    /// A glob for `*.md` also finds the notes that are kept beside agent files.
    pub fn is_other_document(&self) -> bool {
        let plain = strip_ending(&files::name_of(&self.path), ".agent.md").is_none();
        let unnamed = self.document.is_ok() && self.get("name").is_none();
        plain && unnamed && (self.is_for_claude() || self.id.eq_ignore_ascii_case("readme"))
    }

    pub fn found(&self) -> Result<Found, Problem> {
        let document = self.document.as_ref().map_err(|cause| Problem::at(&self.path, cause))?;
        let name = usable(&self.id).map_err(|error| Problem::at(&self.path, error))?;
        let heading = document.body.lines().find(|line| line.starts_with('#')).map(String::from);
        let labels = [self.get("emoji"), self.get("name"), heading, self.get("description")];
        Ok(Found {
            name,
            emoji: labels.iter().flatten().find_map(|label| leading_emoji(label)).map(Into::into),
            description: self.get("description"),
            persona: Persona { id: self.id.clone(), file: self.path.clone(), instructions: document.body.clone() },
        })
    }
}

/// What the bridge calls an agent whose own name it has no room for, such as `UI/UX Designer` or `C++ Expert`.
fn usable(id: &str) -> Result<AgentName, BadName> {
    // A leading hyphen would be a flag to its runtime, and braces are a template that nobody has filled in.
    if id.starts_with('-') || id.contains("{{") {
        return id.parse();
    }
    let spelled = id.replace('+', "p").replace('#', "sharp");
    let words = spelled.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let plain: String = Vec::from_iter(words).join("-").chars().take(LONGEST_NAME).collect();
    let name: AgentName = id.parse().or_else(|bad| plain.parse().map_err(|_| bad))?;
    if name.is_reserved() { format!("{name}-agent").parse() } else { Ok(name) }
}

pub fn without_extension(file_name: &str) -> &str {
    strip_ending(file_name, ".agent.md").or_else(|| strip_ending(file_name, ".md")).unwrap_or(file_name)
}

fn strip_ending<'a>(text: &'a str, ending: &str) -> Option<&'a str> {
    let (start, end) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(start)
}

fn leading_emoji(label: &str) -> Option<&str> {
    let emoji = regex!(r"\p{Extended_Pictographic}|\p{Regional_Indicator}");
    label.trim_start_matches(['#', ' ']).graphemes(true).next().filter(|first| emoji.is_match(first))
}

//! A `[checkins.NAME]` section.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::launch::with_launch_keys;
use super::mistake::{Mistake, in_key};
use crate::discovery::Search;
use crate::domain::time::SpanOrOff;
use crate::domain::{AgentName, CheckinName, Schedule, Span, TeamName};
use crate::runner::{Launch, Runtime};

#[derive(Debug)]
pub struct Checkin {
    pub name: CheckinName,
    pub team: TeamName,
    /// Without one it runs only on demand.
    pub schedule: Option<Schedule>,
    /// How late a missed slot may still run.
    pub catch_up: Span,
    pub timeout: Span,
    pub concurrency: Option<NonZeroUsize>,
    /// `None` means the team's agents that can be launched.
    pub agents: Option<Vec<AgentName>>,
    pub discover: Vec<String>,
    /// Starts the agents that were discovered.
    pub launch: Option<Launch>,
    pub exclude: Vec<String>,
    pub data_dir: Option<PathBuf>,
    pub prompt: Option<String>,
    pub routine: Vec<Regex>,
    pub urgent_pattern: Option<Regex>,
    pub recovery: RecoveryKeys,
    pub speak: Option<Vec<String>>,
    /// For how long an agent's unchanged news is not repeated.
    pub repeat_after: Duration,
    pub title: Option<String>,
    /// There is a digest even when all is clear.
    pub always: bool,
    pub lines: Option<usize>,
}

impl Checkin {
    pub fn search<'a>(&'a self, base: &'a Path) -> Search<'a> {
        let data_dir = self.data_dir.as_deref();
        Search { base, globs: &self.discover, data_dir, exclude: &self.exclude, checkin: &self.name }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecoveryKeys {
    pub after: u32,
    pub within: Span,
}

impl Default for RecoveryKeys {
    fn default() -> Self {
        Self { after: 3, within: Span::minutes(90) }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a glob, or a list of globs")]
enum Globs {
    One(String),
    Many(Vec<String>),
}

with_launch_keys! {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    pub(super) struct CheckinKeys {
        pub team: Option<TeamName>,
        schedule: Option<String>,
        every: Option<Span>,
        catch_up: Option<Span>,
        timeout: Option<Span>,
        concurrency: Option<NonZeroUsize>,
        agents: Option<Vec<AgentName>>,
        discover: Option<Globs>,
        exclude: Vec<String>,
        data_dir: Option<PathBuf>,
        prompt: Option<String>,
        routine: Vec<String>,
        urgent_pattern: Option<String>,
        recovery: RecoveryKeys,
        speak: Option<Vec<String>>,
        repeat_after: Option<SpanOrOff>,
        title: Option<String>,
        always: bool,
        lines: Option<NonZeroUsize>,
    }
}

impl CheckinKeys {
    pub fn read(self, name: CheckinName, team: TeamName, base: &Path) -> Result<Checkin, Mistake> {
        let launch = self.read_launch().map_err(in_key("command"))?;
        let schedule = match (&self.schedule, self.every) {
            (Some(_), Some(_)) => return Err(Mistake::at(&["every"], "keep only one of `schedule` and `every`")),
            (Some(cron), None) => Some(Schedule::cron(cron).map_err(in_key("schedule"))?),
            (None, Some(every)) => Some(Schedule::every(every.0).map_err(in_key("every"))?),
            (None, None) => None,
        };
        let discover = match self.discover {
            Some(Globs::One(glob)) => vec![glob],
            Some(Globs::Many(globs)) => globs,
            None => Vec::new(),
        };
        for (key, patterns) in [("discover", &discover), ("exclude", &self.exclude)] {
            patterns.iter().try_for_each(|pattern| glob::Pattern::new(pattern).map(drop)).map_err(in_key(key))?;
        }
        if self.speak.as_ref().is_some_and(Vec::is_empty) {
            return Err(Mistake::at(&["speak"], "`speak` is empty. Put the program first"));
        }
        let routine = self.routine.iter().map(|pattern| RegexBuilder::new(pattern).case_insensitive(true).build());
        let urgent_pattern = self.urgent_pattern.as_deref().map(Regex::new).transpose();
        let repeat_after = self.repeat_after.map_or(Span::minutes(24 * 60).0, |span| span.0);
        Ok(Checkin {
            name,
            team,
            schedule,
            catch_up: self.catch_up.unwrap_or(Span::minutes(120)),
            timeout: self.timeout.unwrap_or(Span::minutes(3)),
            concurrency: self.concurrency,
            agents: self.agents,
            discover,
            launch,
            exclude: self.exclude,
            data_dir: self.data_dir.map(|dir| base.join(dir)),
            prompt: self.prompt,
            routine: routine.collect::<Result<_, _>>().map_err(in_key("routine"))?,
            urgent_pattern: urgent_pattern.map_err(in_key("urgent_pattern"))?,
            recovery: if self.always { RecoveryKeys { after: 0, ..self.recovery } } else { self.recovery },
            repeat_after: if self.always { Duration::ZERO } else { repeat_after },
            title: self.title.map(|title| crate::domain::headline(&title)).filter(|title| !title.is_empty()),
            always: self.always,
            lines: self.lines.map(usize::from),
            speak: self.speak,
        })
    }
}

//! The words of a check-in: what agents are asked, and the lines of a digest wherever it is shown.

use chrono::SecondsFormat;
use chrono_tz::Tz;

use crate::domain::{Part, PartResult, Run, RunState, Time, counted, distinct, headline, listed, stamp};

pub const DEFAULT_PROMPT: &str = "\
This is a check-in. It is now {time}.
Judge every date by that time: call something upcoming only if it is still ahead.

{memory}

Look over what you are responsible for, and find what has changed or needs attention.
- Make a task of anything that someone should act on, with `crewline task add \"TITLE\"` or your add_task tool.
- Only if it can't wait for the digest, alert people with `crewline notify --priority urgent \"TEXT\"` or your notify tool.

Reply with these four labels and nothing else. Leave out whatever is routine.
STATUS: updates, or nothing
URGENT_SENT: yes, or no
TASKS_CREATED: their titles, or none
REPORT: at most {lines} short bullets, or All clear.

Begin each bullet with a short name in brackets that you keep from run to run, as in \"- [card] It expires on 8 May\". \
People are told once of each name, so list an item for as long as it holds. If it has really changed, write \
[card, changed], or [card, urgent].";

/// From this many failures on, a digest looks for what they share.
const MANY_FAILURES: usize = 3;

/// The time as agents are given it, for a model and for a script.
pub fn told_time(now: Time, zone: Tz) -> String {
    let local = now.with_timezone(&zone);
    format!("{} in {zone} ({})", local.format("%A %-d %B %Y, %H:%M"), local.to_rfc3339_opts(SecondsFormat::Secs, false))
}

impl RunState {
    /// Why people heard nothing, if they didn't.
    pub fn silence(self) -> Option<&'static str> {
        Some(match self {
            Self::Pending | Self::Running | Self::Reported => return None,
            Self::AllClear => "No activity",
            Self::KnownFailures => "No activity — only failures that were already reported",
            Self::Waiting => "Nothing new — a question waits for an answer",
            Self::Held => "Held back — a budget or an account's limit kept agents from running",
            Self::Muted => "Skipped — muted",
            Self::QuietHours => "No activity — quiet hours",
            Self::Recovery => "Recovery complete.",
            Self::Paused => "Skipped — the team is paused",
            Self::Overlap => "Skipped — the run before was still going",
            Self::Missed => "Missed — the bridge was not running",
            Self::Cancelled => "Cancelled — the config changed",
        })
    }
}

impl Part {
    pub fn icon(&self) -> &str {
        self.emoji.as_deref().unwrap_or("🔹")
    }

    /// What follows the name on a failure's line.
    pub fn failure(&self) -> String {
        if self.was_stopped {
            return "stopped by a person".into();
        }
        format!("check-in failed ({})", self.cause.as_deref().unwrap_or_default())
    }

    /// The cause without the agent's own words, which may differ each time.
    pub fn kind_of_cause(&self) -> &str {
        self.cause.as_deref().and_then(|cause| cause.split(": ").next()).unwrap_or_default()
    }

    /// Why it has no news, if that is not plain.
    pub fn remark(&self) -> Option<String> {
        let skipped = (self.was_skipped && self.result == PartResult::Quiet).then_some("its precheck is unchanged");
        let unchanged = self.unchanged_since.map(|_| "its news is unchanged").or(skipped).map(String::from);
        let blocked = self.blocked_on.as_ref().map(|call| format!("waits for permission ({call})"));
        blocked
            .or(self.question.as_ref().map(|question| format!("waits for an answer to \"{question}\"")))
            .or(unchanged)
    }

    /// What follows the name above its news.
    pub fn mark(&self) -> &'static str {
        match (self.urgent_sent, self.is_reminder) {
            (true, _) => " (⚡ urgent alert sent)",
            (_, true) => " (still so)",
            _ => "",
        }
    }

    pub fn task_line(&self) -> Option<String> {
        let label = if self.tasks.len() == 1 { "Task".into() } else { counted(self.tasks.len(), "task") };
        (!self.tasks.is_empty()).then(|| format!("📌 {label} created: {}", self.tasks.join("; ")))
    }
}

impl Run {
    pub fn heading(&self) -> &str {
        self.title.as_deref().unwrap_or("Agent Check-In")
    }

    /// Why people heard nothing, if they didn't.
    pub fn silence(&self) -> Option<&'static str> {
        match self.state {
            RunState::AllClear if self.agents.iter().any(|part| part.unchanged_since.is_some()) => {
                Some("No activity — only news that was already reported")
            }

            RunState::KnownFailures if self.is_blocked() => Some("Nothing new — an agent still waits for permission"),
            RunState::Cancelled if self.was_stopped => Some("Stopped by a person"),
            state => state.silence(),
        }
    }

    /// What follows the heading.
    pub fn dateline(&self, zone: Tz) -> String {
        let at = self.dispatched_at.unwrap_or(self.created_at).with_timezone(&zone).format("%A, %-d %B %H:%M");
        match self.slot().filter(|_| self.is_late()) {
            Some(slot) => format!("— {at} (late: due {})", stamp(slot, zone)),
            None => format!("— {at}"),
        }
    }

    pub fn diagnostic(&self) -> Option<String> {
        let causes: Vec<_> = self.failures().map(Part::kind_of_cause).collect();
        let times = |cause: &&str| causes.iter().filter(|other| *other == cause).count();
        let commonest = causes.iter().copied().max_by_key(times).filter(|_| causes.len() >= MANY_FAILURES)?;
        let pattern = match times(&commonest) {
            1 => "each in its own way".into(),
            all if all == causes.len() => format!("all with \"{commonest}\""),
            some => format!("{some} of them with \"{commonest}\""),
        };
        Some(format!(
            "🩺 Diagnostic: {} agents failed, {pattern}. Check what they share: the runtime, its sign-in, the network \
             and the time-out.",
            causes.len()
        ))
    }

    /// A line for each cause that held agents back.
    pub fn held_lines(&self) -> Vec<String> {
        let line = |cause: &str| {
            let names = self.with(PartResult::Held).filter(|part| part.cause.as_deref() == Some(cause));
            format!("⏸ Held back, since {cause}: {}", listed(names.map(|part| &part.name)))
        };
        distinct(self.with(PartResult::Held).filter_map(|part| part.cause.as_deref())).into_iter().map(line).collect()
    }

    pub fn footer(&self) -> String {
        let (total, news) = (self.agents.len(), self.with(PartResult::News).count());
        let missing = [
            (self.failures().count(), "⚠️", "failed, to be tried again next cycle"),
            (self.agents.iter().filter(|part| part.was_stopped).count(), "⏹", "stopped"),
            (self.with(PartResult::Held).count(), "⏸", "held back"),
            (self.asking().count(), "⏳", if self.is_blocked() { "waiting for you" } else { "waiting for an answer" }),
        ];
        let missing = Vec::from_iter(missing.into_iter().filter(|(count, ..)| *count > 0));
        let present = total.saturating_sub(missing.iter().map(|(count, ..)| count).sum());
        let who = match missing.first() {
            _ if total == 0 => return "⚠️ No agent checked in.".into(),
            Some((_, icon, _)) => format!("{icon} {present}/{total} agents checked in"),
            None if self.problems.is_empty() => "✅ All agents checked in".into(),
            None => {
                format!("⚠️ {} checked in, with {}", counted(total, "agent"), counted(self.problems.len(), "problem"))
            }
        };
        let muted = (!self.muted.is_empty()).then_some((self.muted.len(), "", "muted"));
        let rest: String =
            missing.into_iter().chain(muted).map(|(count, _, what)| format!(" {count} {what}.")).collect();
        format!("{who}. {news}/{total} had updates.{rest}")
    }

    /// The whole digest, as plain text.
    pub fn written_out(&self, zone: Tz) -> String {
        let mut blocks = vec![format!("🤖 {} {}", self.heading(), self.dateline(zone))];
        for part in self.with(PartResult::News) {
            let mark = part.mark();
            let lines = part.report.lines().map(String::from).chain(part.task_line());
            let body: String = lines.map(|line| format!("\n  {line}").trim_end_matches(' ').to_owned()).collect();
            blocks.push(format!("{} {}:{mark}{body}", part.icon(), part.name));
        }
        blocks.extend((!self.due.is_empty()).then(|| format!("📌 Due today:\n  {}", self.due.join("\n  "))));
        let failures = self.with(PartResult::Failed).map(|part| format!("⚠️ {}: {}", part.name, part.failure()));
        let problems = self.problems.iter().map(|problem| format!("⚠️ {problem}"));
        let asking = self.asking().map(|(part, what)| format!("⏳ {}: {what}", part.name));
        let problems: Vec<_> =
            asking.chain(self.held_lines()).chain(failures).chain(problems).chain(self.diagnostic()).collect();
        blocks.extend((!problems.is_empty()).then(|| problems.join("\n")));
        blocks.push(self.footer());
        blocks.join("\n\n")
    }
}

/// One or two sentences about the runs of a digest, to be spoken.
pub fn summary(runs: &[Run]) -> String {
    let with = |result| runs.iter().flat_map(move |run| run.with(result));
    let agents = |result| with(result).map(|part| &part.name).collect::<std::collections::BTreeSet<_>>().len();
    let has = |count| format!("{} {} updates", counted(count, "agent"), if count == 1 { "has" } else { "have" });
    let counts = match (agents(PartResult::News), agents(PartResult::Failed)) {
        (0, 0) if runs.iter().any(|run| run.asking().next().is_some()) => "An agent waits for you".into(),
        (0, 0) if agents(PartResult::Held) > 0 => "Agents were held back".into(),
        (0, 0) if runs.iter().all(|run| run.problems.is_empty()) => "All is clear".into(),
        (0, 0) => "The check-in has a problem".into(),
        (news, 0) => has(news),
        (0, failed) => format!("{} failed to check in", counted(failed, "agent")),
        (news, failed) => format!("{}, and {failed} failed", has(news)),
    };
    let first = with(PartResult::News).filter(|part| !part.report.is_empty()).min_by_key(|part| !part.urgent_sent);
    let lead = first.map(|part| {
        let line = crate::domain::lines::unbulleted(&headline(&part.report)).replace(['*', '`'], "");
        format!(" From {}: {}.", part.name, line.trim().trim_end_matches(['.', '!', '…']))
    });
    format!("{counts}.{}", lead.unwrap_or_default())
}

//! Who takes part in a run, and whether a guard stops it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::config::{Checkin, Config, Team};
use crate::discovery::{self, Discovery, Found, Problem};
use crate::domain::requests::selection::{Order, Selection};
use crate::domain::{AgentName, Discovered, GuardResult, Memory, Muted, Presence, Run, RunState, Trigger};
use crate::engine::checkins::urgency;
use crate::engine::delivery::quiet;
use crate::engine::launches::settings::LaunchSettings;
use crate::engine::{Engine, Op, Result, launches};
use crate::store::{self, Db};
use crate::wire::LeftOut;

/// Only the latest urgent requests can lift a guard.
const MOST_URGENT: usize = 100;

pub(super) struct Member {
    pub name: AgentName,
    pub emoji: Option<String>,
    pub description: Option<String>,
    /// `None` for an agent that answers from its inbox.
    pub launch: Option<LaunchSettings>,
}

pub(super) struct Guarded {
    pub result: GuardResult,
    /// To be stored if the run is real.
    pub memory: Memory,
    /// The flags in agents' notes, and the team's open urgent requests.
    pub urgent: Vec<String>,
}

/// What the config and the disk say.
#[derive(Default)]
pub(super) struct Lineup {
    pub members: Vec<Member>,
    pub left_out: Vec<LeftOut>,
    pub found: Vec<Found>,
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    pub muted: Vec<AgentName>,
    flags: Vec<String>,
}

impl Lineup {
    pub async fn read(config: &Arc<Config>, checkin: &Arc<Checkin>) -> Result<Self> {
        let (team, config, checkin) = (config.team(&checkin.team)?, config.clone(), checkin.clone());
        let read = tokio::task::spawn_blocking(move || Self::from_disk(&config, &team, &checkin));
        Ok(read.await.unwrap_or_default())
    }

    fn from_disk(config: &Config, team: &Team, checkin: &Checkin) -> Self {
        let search = checkin.search(&config.base);
        let Discovery { agents: found, skipped, mut problems } = discovery::discover(&search);
        let team_files: Vec<_> = skipped.iter().map(|file| file.name.clone()).collect();
        let left_out = skipped.into_iter().map(|file| LeftOut { name: file.name, reason: file.reason.to_string() });
        let mut lineup = Self { left_out: left_out.collect(), ..Self::default() };

        let launchable = team.agents.iter().filter(|(_, agent)| agent.launch.is_some()).map(|(name, _)| name);
        let named = checkin.agents.as_ref().map_or_else(|| launchable.collect(), Vec::from_iter);
        let own_name = |name| team.declared(name).unwrap_or(name).clone();
        let mut chosen: BTreeMap<_, _> = named.into_iter().map(|name| (own_name(name), None)).collect();
        chosen.extend(found.iter().map(|file| (own_name(&file.name), Some(file))));
        for name in team.agents.keys().filter(|name| !chosen.contains_key(*name)) {
            let reason =
                if checkin.agents.is_some() { "not in `agents`" } else { "nothing to launch, and not in `agents`" };
            lineup.leave_out(name, reason);
        }

        let declared = team.agents.keys().map(AgentName::as_str);
        let rules =
            discovery::Rules::new(&search, team_files.iter().map(String::as_str).chain(declared), &mut problems);
        for (name, file) in chosen {
            let role = team.agents.get(&name).and_then(|agent| agent.role.as_deref());
            if let Some(reason) = rules.reason_to_skip_name(name.as_str(), role) {
                lineup.leave_out(&name, reason);
            } else if name.is_reserved() || config.person_named(name.as_str()).is_some() {
                lineup.leave_out(&name, "it has a person's name, or a reserved one");
                let cause = format!("`{name}` is a person's name. Give the agent another");
                problems.extend(file.map(|file| Problem { path: file.persona.file.clone(), cause }));
            } else if !lineup.is_left_out(&name) || file.is_some() {
                let settings = team.agents.get(&name);
                let launch = LaunchSettings::of(config, team, &name, file.map(|file| (checkin, file)));
                lineup.members.push(Member {
                    emoji: settings.and_then(|agent| agent.emoji.clone()).or(file.and_then(|file| file.emoji.clone())),
                    description: file.and_then(|file| file.description.clone()).or(role.map(String::from)),
                    launch: launch.map(|settings| LaunchSettings { timeout: checkin.timeout, ..settings }),
                    name,
                });
            }
        }

        let (notes, unread) = checkin.data_dir.as_deref().map(discovery::working_notes).unwrap_or_default();
        for notes in notes {
            let flags = urgency::flags(&notes.text, checkin.urgent_pattern.as_ref());
            lineup.flags.extend(flags.iter().map(|flag| format!("{}/working.md: {flag}", notes.agent)));
        }
        problems.into_iter().chain(unread).for_each(|problem| lineup.note(config, problem));
        Self { found, ..lineup }
    }

    fn is_left_out(&self, name: &AgentName) -> bool {
        self.left_out.iter().any(|other| other.name.parse().is_ok_and(|other: AgentName| other == *name))
    }

    fn leave_out(&mut self, name: &AgentName, reason: impl ToString) {
        if !self.is_left_out(name) {
            self.left_out.push(LeftOut { name: name.to_string(), reason: reason.to_string() });
        }
    }

    /// A path that leads nowhere is only a warning: a folder may be empty, or not made yet.
    fn note(&mut self, config: &Config, problem: Problem) {
        let list = if problem.path.symlink_metadata().is_ok() { &mut self.problems } else { &mut self.warnings };
        let path = problem.path.strip_prefix(&config.base).unwrap_or(&problem.path).to_owned();
        let line = Problem { path, ..problem }.to_string();
        if !list.contains(&line) {
            list.push(line);
        }
    }

    /// Leaves out those that have shut down, are muted, or are no part of this run.
    pub async fn narrow(&mut self, db: &mut Db, team: &Team, run: &Run) -> Result<()> {
        for agent in store::agents::all(db, &team.name).await?.into_iter().filter(|agent| agent.shut_down) {
            if self.members.extract_if(.., |member| member.name == agent.name).count() > 0 {
                self.leave_out(&agent.name, "it has shut down");
            }
        }
        let mode = store::facts::team_mode(&team.name).get(db).await?.unwrap_or_default();
        let is_muted = |member: &mut Member| mode.is_muted(&Muted::Agent(member.name.clone()), run.created_at);
        for Member { name, .. } in self.members.extract_if(.., is_muted).collect::<Vec<_>>() {
            self.leave_out(&name, "it is muted");
            self.muted.push(name);
        }
        if let Trigger::Release(agents) = &run.trigger {
            self.members.retain(|member| agents.contains(&member.name));
        }
        Ok(())
    }

    /// Whether the run goes ahead. It stores nothing.
    pub async fn check_guards(&self, db: &mut Db, team: &Team, checkin: &Checkin, run: &Run) -> Result<Guarded> {
        let mut memory = store::facts::checkin_memory(&checkin.name).get(db).await?.unwrap_or_default();
        let urgent = Selection { only_urgent: true, order: Order::Newest, ..Selection::of(&team.name) };
        let urgent = store::requests::summaries(db, &urgent, MOST_URGENT).await?;
        let urgent = urgent.iter().rev().map(|request| format!("{} {}: {}", request.kind, request.id, request.title));
        let urgent: Vec<_> = self.flags.iter().cloned().chain(urgent).collect();

        let (mode, time) = (store::facts::team_mode(&team.name).get(db).await?.unwrap_or_default(), run.nominal_time());
        let is_muted = run.is_scheduled() && mode.is_muted(&Muted::Checkin(checkin.name.clone()), run.created_at);
        let result = if mode.paused.is_some() {
            GuardResult::Skip(RunState::Paused)
        } else if is_muted || self.members.is_empty() && !self.muted.is_empty() {
            GuardResult::Skip(RunState::Muted)
        } else {
            let is_quiet = !run.force && quiet::until(db, team, time).await?.is_some();
            let is_recovering = memory.recovery.skips(time, checkin.recovery.after, checkin.recovery.within);
            memory.pass(is_quiet, is_recovering && !run.force && !run.is_release(), &urgent)
        };
        Ok(Guarded { result, memory, urgent })
    }
}

/// Puts the agents whose files were found on the team's roster, and takes off those whose files are gone.
pub async fn enrol(op: &mut Op, checkin: &Checkin, found: &[Found]) -> Result<()> {
    let team = op.config.team(&checkin.team)?;
    let stored = store::agents::all(&mut op.tx, &team.name).await?;
    let mut stored: BTreeMap<_, _> = stored.into_iter().map(|agent| (agent.name.key(), agent)).collect();
    let is_mine =
        |found: &Discovered| found.checkin == checkin.name || !op.config.checkins.contains_key(&found.checkin);
    let mut changed = Vec::new();
    for file in found.iter().filter(|file| op.config.person_named(file.name.as_str()).is_none()) {
        let name = team.declared(&file.name).unwrap_or(&file.name);
        let agent = stored.remove(&name.key()).unwrap_or_else(|| Presence::new(name.clone()));
        let discovered = Some(Discovered { checkin: checkin.name.clone(), file: file.persona.file.clone() });
        if agent.discovered != discovered && agent.discovered.as_ref().is_none_or(is_mine) {
            changed.push(Presence { discovered, ..agent });
        }
    }
    let gone = stored.into_values().filter(|agent| agent.discovered.as_ref().is_some_and(is_mine));
    changed.extend(gone.map(|agent| Presence { discovered: None, ..agent }));
    for agent in changed {
        store::agents::put(&mut op.tx, &team.name, &agent).await?;
    }
    Ok(())
}

/// Lets discovered agents be called, and speak, before their check-in has first run.
pub async fn enrol_discovered(engine: &Engine) -> Result<()> {
    let config = engine.config();
    for checkin in config.checkins.values() {
        let found = launches::settings::discover(&config, checkin).await.agents;
        engine.operate(async |op| enrol(op, checkin, &found).await).await?;
    }
    Ok(())
}

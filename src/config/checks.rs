//! Checks what one part of the file says about another, and fills in the defaults that depend on it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folders::Folders;
use super::keys::FileKeys;
use super::mistake::{Mistake, in_key, spelled};
use super::{Approver, Bot, Checkin, Config, LadderStep, Person, Team};
use crate::domain::usage::is_cost;
use crate::domain::{AgentName, PersonName, Rota, Schedule, Subject, TeamName, distinct, suggestion};
use crate::platforms;

const MOST_REASONS: usize = 8;

type People = BTreeMap<PersonName, Person>;

pub(super) fn assemble(mut keys: FileKeys, path: Option<&Path>) -> Result<Config, Mistake> {
    let base = path.and_then(Path::parent).map_or_else(|| std::env::current_dir().unwrap_or_default(), Path::to_owned);
    keys.server.state_dir = resolve(&base, &keys.server.state_dir);
    check_addresses(&keys)?;
    check_people(&keys.people)?;
    if keys.teams.is_empty() {
        keys.teams.insert(TeamName::default(), Team::default());
    }

    let mut checkins = Vec::new();
    for (name, section) in keys.checkins {
        let at = |key, detail: String| Mistake::at(&["checkins", name.as_str(), key], detail);
        let only_team = keys.teams.keys().next().filter(|_| keys.teams.len() == 1);
        let wanted =
            section.team.as_ref().or(only_team).ok_or_else(|| at("team", "say which `team` it is for".into()))?;
        let unknown =
            || at("team", format!("there is no team `{wanted}`. {}", suggestion(wanted.as_str(), keys.teams.keys())));
        let (team, _) = keys.teams.get_key_value(wanted).ok_or_else(unknown)?;
        checkins.push(section.read(name.clone(), team.clone(), &base).map_err(|it| it.under("checkins", &name))?);
    }

    let mut warnings = Vec::new();
    for checkin in &checkins {
        let doubts = checkin.schedule.iter().flat_map(Schedule::doubts);
        warnings.extend(doubts.map(|doubt| format!("the schedule of `{}` {doubt}", checkin.name)));
    }
    let zone = keys.timezone.map_or_else(|| super::zone::of_machine(&mut warnings), |zone| zone.0);
    let mut rotas = Vec::new();
    for (name, section) in keys.rotas {
        rotas.push(Arc::new(section.read(name.clone(), &keys.people, zone).map_err(|it| it.under("rotas", name))?));
    }
    for (name, team) in &mut keys.teams {
        team.name = name.clone();
        team.zone = team.timezone.map_or(zone, |zone| zone.0);
        let discovers = checkins.iter().any(|checkin| checkin.team == *name && !checkin.discover.is_empty());
        team.open |= team.agents.is_empty() && !discovers;
        if team.budget.usd_per_day.is_some_and(|most| most == 0.0 || !is_cost(most)) {
            let detail = "`usd_per_day` is a number of dollars above 0, like 5 or 0.50";
            return Err(Mistake::at(&["teams", name.as_str(), "budget", "usd_per_day"], detail));
        }
        take_rotas(team, &rotas)?;
        settle_people(team, &keys.people).map_err(|it| it.under("teams", name))?;
        settle_agents(team, &keys.people, &base, discovers).map_err(|it| it.under("teams", name))?;
        warnings.extend(warnings_about(team, &keys.people));
        for checkin in checkins.iter().filter(|checkin| checkin.team == *name) {
            check_agents_of(checkin, team)?;
        }
    }

    for rota in &rotas {
        if keys.teams.values().all(|team| team.rota(rota.name.as_str()).is_none()) {
            let has_all = |team: &&mut Team| rota.people.iter().all(|person| team.members.contains(person));
            if keys.teams.values_mut().filter(has_all).map(|team| team.rotas.push(rota.clone())).count() == 0 {
                warnings.push(format!(
                    "no team uses the rota `{}`. Name it in a team's `escalation` or `members`",
                    rota.name
                ));
            }
        }
    }

    let mut bots = Vec::new();
    for &adapter in platforms::ALL {
        let platform = adapter.platform();
        let has_chat = keys.teams.values().flat_map(|team| &team.chats).any(|chat| chat.chat.platform == platform);
        if let Some(mut bot) = keys.bots.remove(&platform).or_else(|| has_chat.then(|| Bot::new(adapter))) {
            bot.token_files.values_mut().for_each(|file| *file = resolve(&base, file));
            bots.push(bot);
        }
    }
    let transcriber = keys.transcription.map(|section| section.read()).transpose();
    keys.pager_accounts.values_mut().flat_map(|it| &mut it.token_file).for_each(|file| *file = resolve(&base, file));
    let config = Config {
        transcriber: transcriber.map_err(|detail| Mistake::at(&["transcription"], detail))?,
        path: path.map(Path::to_owned),
        base,
        server: keys.server,
        bots,
        pager_accounts: keys.pager_accounts,
        people: keys.people,
        rotas,
        teams: keys.teams.into_iter().map(|(name, team)| (name, Arc::new(team))).collect(),
        checkins: checkins.into_iter().map(|checkin| (checkin.name.clone(), Arc::new(checkin))).collect(),
        warnings,
    };
    config.check_paging().map(|()| config)
}

pub(super) fn resolve(base: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
}

fn check_addresses(keys: &FileKeys) -> Result<(), Mistake> {
    let api_urls = keys.bots.iter().map(|(platform, bot)| ([platform.key(), "api_url"], &bot.api_url));
    let of_pagers = keys.pager_accounts.iter().map(|(service, it)| ([service.into(), "api_url"], &it.api_url));
    let urls = [(["server", "public_url"], &keys.server.public_url)].into_iter().chain(api_urls).chain(of_pagers);
    if keys.server.public_url.as_ref().is_some_and(|url| url.has_host() && url.path() != "/") {
        let detail = "the web inbox needs a host of its own, like https://crew.example.com. Leave out the path";
        return Err(Mistake::at(&["server", "public_url"], detail));
    }
    for (at, url) in urls {
        if url.as_ref().is_some_and(|url| !matches!(url.scheme(), "http" | "https")) {
            return Err(Mistake::at(&at, "start the address with http:// or https://"));
        }
    }
    let is_postgres =
        |url: &String| url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "postgres" | "postgresql"));
    if keys.server.database_url().is_some_and(|url| !is_postgres(&url)) {
        let detail = "`database` and CREWLINE_DATABASE_URL take a postgres:// address, with any `/`, `?` or `#` in its password \
                      percent-encoded. Leave both out for SQLite";
        return Err(Mistake::at(&["server", "database"], detail));
    }
    Ok(())
}

fn check_people(people: &People) -> Result<(), Mistake> {
    let mut owners = HashMap::new();
    for (name, person) in people {
        for (platform, user) in &person.accounts {
            let at = |detail| Mistake::at(&["people", name.as_str(), platform.key()], detail);
            // One account under two names could meet a quorum alone.
            if let Some(other) = owners.insert((platform, user), name) {
                return Err(at(format!("`{other}` has this id too. An account belongs to one person")));
            }
        }
    }
    Ok(())
}

/// Takes the rotas' names out of the team's lists of people, and makes their people members.
fn take_rotas(team: &mut Team, rotas: &[Arc<Rota>]) -> Result<(), Mistake> {
    let take = |names: &mut Vec<PersonName>| -> Vec<Arc<Rota>> {
        let is_named = |rota: &&Arc<Rota>| names.extract_if(.., |name| name.key() == rota.name.key()).count() > 0;
        rotas.iter().filter(is_named).cloned().collect()
    };
    team.escalation.iter_mut().for_each(|step| step.rotas = take(&mut step.notify));
    let named =
        [take(&mut team.members), team.escalation.iter().flat_map(|step| step.rotas.clone()).collect()].concat();
    team.rotas = rotas.iter().filter(|rota| named.iter().any(|named| named.name == rota.name)).cloned().collect();
    team.members.extend(team.rotas.iter().flat_map(|rota| rota.people.clone()));
    match rotas.iter().find(|rota| rota.name.as_str().parse().is_ok_and(|name| team.declared(&name).is_some())) {
        Some(rota) => Err(Mistake::at(
            &["rotas", rota.name.as_str()],
            format!("`{}` is an agent's name. Rename the rota", rota.name),
        )),
        None => Ok(()),
    }
}

fn settle_people(team: &mut Team, people: &People) -> Result<(), Mistake> {
    let known = |key, names: &[PersonName]| spelled(names, people).map(distinct).map_err(in_key(key));
    team.approvers = known("approvers", &team.approvers)?;
    for step in &mut team.escalation {
        step.notify = known("escalation", &step.notify)?;
    }
    if team.escalation.is_empty() {
        team.escalation.push(LadderStep { notify: team.approvers.clone(), ..LadderStep::default() });
    }
    let ladder = team.escalation.iter().flat_map(|step| &step.notify);
    let everyone: Vec<_> = team.approvers.iter().chain(&team.members).chain(ladder).cloned().collect();
    team.members = known("members", &everyone)?;

    if team.quorum() > team.approvers.len().max(1) {
        let detail = format!("a quorum of {} can't be met by {} approvers", team.quorum(), team.approvers.len());
        return Err(Mistake::at(&["quorum"], detail));
    }
    if team.reasons.len() > MOST_REASONS || team.reasons.iter().any(|reason| reason.trim().is_empty()) {
        return Err(Mistake::at(&["reasons"], format!("give at most {MOST_REASONS} reasons, none of them empty")));
    }
    let mut chats = team.chats.iter().enumerate();
    match chats.find(|(index, chat)| team.chats.iter().take(*index).any(|other| other.chat == chat.chat)) {
        Some((_, twice)) => {
            Err(Mistake::at(&["chats"], format!("the chat {} is listed twice. Merge the two", twice.chat.room)))
        }
        None => Ok(()),
    }
}

fn settle_agents(team: &mut Team, people: &People, base: &Path, discovers: bool) -> Result<(), Mistake> {
    let at = |agent: &AgentName, key, detail: String| Mistake::at(&["agents", agent.as_str(), key], detail);
    let mut spellings = BTreeMap::new();
    for (name, agent) in &team.agents {
        for spelling in std::iter::once(name).chain(&agent.aliases) {
            if people.keys().any(|person| person.key() == spelling.key()) || spelling.is_reserved() {
                let detail = format!("`{spelling}` is a person's name or a reserved word. Rename the agent");
                return Err(at(name, "aliases", detail));
            }
            if let Some(other) = spellings.insert(spelling.clone(), name.clone()).filter(|other| other != name) {
                return Err(at(name, "aliases", format!("`{spelling}` already means `{other}`")));
            }
        }
    }
    let may_appear_later = team.open || discovers;
    let known = |name: &AgentName| match spellings.get(name) {
        Some(declared) => Ok(declared.clone()),
        None if may_appear_later => Ok(name.clone()),
        None => Err(format!("the team has no agent `{name}`. {}", suggestion(name.as_str(), spellings.keys()))),
    };
    team.lead = team.lead.as_ref().map(known).transpose().map_err(in_key("lead"))?;
    let investigator = team.alerts.investigate.as_ref().map(known).transpose();
    team.alerts.investigate = investigator.map_err(|detail| Mistake::at(&["alerts", "investigate"], detail))?;
    for (name, agent) in &mut team.agents {
        agent.launch = agent.read_launch().map_err(|detail| at(name, "command", detail.into()))?;
        agent.cwd = agent.cwd.as_ref().map(|cwd| resolve(base, cwd));
        if agent.precheck.as_ref().is_some_and(Vec::is_empty) {
            return Err(at(name, "precheck", "`precheck` is empty. Put the program first".into()));
        }
        agent.folders = Folders::read(base, &agent.folder_patterns).map_err(|detail| at(name, "folders", detail))?;
        if !agent.folder_patterns.is_empty() && agent.launch.as_ref().is_none_or(|launch| launch.program().is_none()) {
            return Err(at(name, "folders", "`folders` goes with `runtime`, `acp` or `command`".into()));
        }
        agent.supervisor =
            agent.supervisor.as_ref().map(known).transpose().map_err(|detail| at(name, "supervisor", detail))?;
        agent.peers =
            agent.peers.iter().map(known).collect::<Result<_, _>>().map_err(|detail| at(name, "peers", detail))?;
    }
    let can_start = |name: &&AgentName| discovers || team.agents.get(*name).is_some_and(|agent| agent.launch.is_some());
    if let Some(name) = team.alerts.investigate.as_ref().filter(|name| !can_start(name)) {
        let detail = format!("the bridge can't start `{name}`. Give it a `runtime`, `command`, `acp` or `url`");
        return Err(Mistake::at(&["alerts", "investigate"], detail));
    }
    for (name, agent) in &team.agents {
        let above = std::iter::successors(team.supervisor_of(name), |agent| team.supervisor_of(agent));
        let chain: Vec<_> = above.take(team.agents.len() + 1).collect();
        if let Some(end) = chain.iter().position(|agent| *agent == name) {
            let cycle: Vec<_> =
                std::iter::once(&name).chain(chain.iter().take(end + 1)).map(|agent| agent.as_str()).collect();
            return Err(at(name, "supervisor", format!("supervisors go round in a cycle: {}", cycle.join(" → "))));
        }
        if agent.plan_approval == Approver::Supervisor && chain.is_empty() {
            let detail = format!("`{name}` has no supervisor. Give it one, or the team a `lead`");
            return Err(at(name, "plan_approval", detail));
        }
    }
    Ok(())
}

fn check_agents_of(checkin: &Checkin, team: &Team) -> Result<(), Mistake> {
    let mut named = checkin.agents.iter().flatten();
    match named.find(|agent| team.declared(agent).is_none() && !team.open && checkin.discover.is_empty()) {
        Some(agent) => {
            let detail = format!("the team has no agent `{agent}`. {}", suggestion(agent.as_str(), team.agents.keys()));
            Err(Mistake::at(&["checkins", checkin.name.as_str(), "agents"], detail))
        }
        None => Ok(()),
    }
}

fn warnings_about(team: &Team, people: &People) -> Vec<String> {
    let name = &team.name;
    let mut doubts = Vec::new();
    if team.approvers.is_empty() {
        doubts.push(format!("team `{name}` has no approvers, so nobody can approve its plans"));
    }
    for (member, person) in people.iter().filter(|(member, _)| team.members.contains(member)) {
        if let Some(platform) = person.prefer.filter(|platform| !person.accounts.contains_key(platform)) {
            doubts.push(format!(
                "`{member}` of `{name}` prefers {platform}, but has no id there, and so is rung elsewhere"
            ));
        }
    }
    let chats = team.chats_taking(Subject::Plan);
    for approver in &team.approvers {
        let reachable = |platform| people.get(approver).is_some_and(|person| person.accounts.contains_key(&platform));
        if !chats.is_empty() && !chats.iter().any(|chat| reachable(chat.platform)) {
            doubts.push(format!(
                "`{approver}` approves for `{name}`, but has no id on a platform where its plans appear"
            ));
        }
    }
    for (agent, settings) in &team.agents {
        for peer in settings.peers.iter().filter(|peer| !team.lists_as_peer(peer, agent)) {
            doubts
                .push(format!("in `{name}`, `{agent}` lists `{peer}` as a peer, but `{peer}` doesn't list `{agent}`"));
        }
    }
    doubts
}

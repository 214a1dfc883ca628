//! `crewline unlink` takes a person out of the config.

use std::io::{self, IsTerminal};

use chrono::Utc;

use super::{CommandError, Context, Exit, Result, output};
use crate::client::Client;
use crate::config::{Config, edit};
use crate::domain::{Availability, PersonName, counted, headline, listed, suggestion};
use crate::wire::{Items, RequestView, TaskView};

/// Take a person out of the config: their accounts, their teams, and every ladder and rota
///
/// It first says what that would break, and at a terminal asks whether to go on. A running bridge is reloaded, and tells
/// the person and their teams.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline unlink --person ben --dry-run")]
pub struct Args {
    /// Who is leaving
    #[arg(long, value_name = "NAME")]
    person: PersonName,
    /// Say what would break, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let config = context.load_config()?;
    let file =
        config.path.as_deref().ok_or_else(|| CommandError::Usage("There is no config file to change.".into()))?;
    let unknown =
        || format!("There is no person `{}`. {}", args.person, suggestion(args.person.as_str(), config.people.keys()));
    let person = config.person_named(args.person.as_str()).ok_or_else(|| CommandError::Usage(unknown()))?;
    if let obstacles @ [_, ..] = obstacles(&config, person).as_slice() {
        return Err(CommandError::Usage(format!(
            "{person} was not removed.\n{}",
            output::indented(&obstacles.join("\n"))
        )));
    }

    let mut effects = effects(&config, &edit::without_person(file, person)?, person);
    let bridge = match context.admin_client() {
        Ok(client) => open_work(&client, &config, person).await.ok().map(|work| (client, work)),
        Err(_) => None,
    };
    effects.extend(bridge.iter().flat_map(|(_, work)| work.clone()));
    output::print(&match effects.as_slice() {
        [] => format!("Removing {person} breaks nothing."),
        effects => format!("Without {person}:\n{}", output::indented(&effects.join("\n"))),
    })?;
    if bridge.is_none() {
        output::note("The bridge can't be reached, so its open requests and tasks were not looked at.");
    }
    if args.dry_run {
        return Ok(Exit::Success);
    }
    let confirm = dialoguer::Confirm::new().with_prompt(format!("Remove {person}?")).default(false);
    if !args.yes
        && !effects.is_empty()
        && io::stdin().is_terminal()
        && !confirm.interact().map_err(anyhow::Error::new)?
    {
        return Ok(Exit::Negative);
    }

    edit::remove_person(file, person)?;
    output::print(&format!("Removed {person} from {}.", file.display()))?;
    match bridge {
        Some((client, _)) => client.reload().await?,
        None => output::note("That takes effect at the bridge's next start or `crewline reload`."),
    }
    Ok(Exit::Success)
}

/// What would leave the config invalid. Only its owner can decide how to mend these.
fn obstacles(config: &Config, person: &PersonName) -> Vec<String> {
    let teams = config
        .teams
        .values()
        .filter(|team| team.approvers.contains(person) && team.quorum() > (team.approvers.len() - 1).max(1));
    let teams = teams.map(|team| {
        format!(
            "Team {} could no longer meet its quorum of {}. Add an approver or lower `quorum` first.",
            team.name,
            team.quorum()
        )
    });
    let rotas = config.rotas.iter().filter(|rota| rota.people.iter().all(|other| other == person));
    teams
        .chain(rotas.map(|rota| format!("The rota {} would have nobody. Add someone to it first.", rota.name)))
        .collect()
}

fn effects(before: &Config, after: &Config, person: &PersonName) -> Vec<String> {
    let mut effects = Vec::new();
    for (was, team) in before.teams.values().zip(after.teams.values()) {
        let name = &team.name;
        if team.approvers.is_empty() && !was.approvers.is_empty() {
            effects.push(format!("Team {name} has no approver, so nobody can approve its plans."));
        }
        let is_alone_on =
            |step: &&crate::config::LadderStep| step.rotas.is_empty() && step.notify == std::slice::from_ref(person);
        // A team with no ladder of its own has one step of its approvers.
        let has_ladder = was.escalation.len() > 1 || was.escalation.iter().any(|step| step.notify != was.approvers);
        for (index, _) in was.escalation.iter().enumerate().filter(|(_, step)| has_ladder && is_alone_on(step)) {
            effects.push(format!("Step {} of team {name}'s ladder has nobody, and is taken out.", index + 1));
        }
        for gone in was.chats.iter().filter(|chat| !team.has_chat(&chat.chat)) {
            effects.push(format!("Team {name} loses {}, which is {person}'s direct chat.", gone.chat));
        }
    }
    let everyone = Availability::default();
    for (_, rota) in before.rotas.iter().zip(&after.rotas).filter(|(was, _)| was.people.contains(person)) {
        let on_call = listed(everyone.on_call(rota, Utc::now()));
        effects.push(format!("The shifts of the rota {} move, and {on_call} is on call now.", rota.name));
    }
    effects
}

async fn open_work(client: &Client, config: &Config, person: &PersonName) -> Result<Vec<String>> {
    // Someone on no team has no work to ask about, and the bridge may still be down.
    client.get::<serde_json::Value>("/v1/status", &[]).await?;
    let mut effects = Vec::new();
    for team in config.teams.values().filter(|team| team.members.contains(person)) {
        let requests: Items<RequestView> = client.get(&format!("/v1/teams/{}/requests", team.name), &[]).await?;
        for request in requests.items {
            let others =
                team.approvers.iter().filter(|other| *other != person && request.rules.objection(other).is_none());
            let effect = match () {
                () if !request.rules.is_empty() && others.count() < request.rules.quorum.unwrap_or(1) => {
                    "can no longer be approved"
                }
                () if request.votes.iter().any(|vote| vote.by == person.as_str()) => "loses an approval",
                () if request.waiting_for == [person.as_str()] => "loses the only person that it waits for",
                () => continue,
            };
            effects.push(format!(
                "The {} {} {effect}: {}",
                request.kind,
                request.id,
                output::one_line(&headline(&request.title))
            ));
        }
        let tasks: Items<TaskView> = client.get(&format!("/v1/teams/{}/tasks", team.name), &[]).await?;
        let open = tasks.items.iter().filter(|view| !view.task.state.is_finished());
        let owned = open.filter(|view| view.task.owner == Some(person.into())).count();
        if owned > 0 {
            effects.push(format!("Team {} has {} without an owner.", team.name, counted(owned, "more task")));
        }
    }
    Ok(effects)
}

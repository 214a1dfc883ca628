//! Gives out link codes and takes them back. A used code changes nothing here: `crewline link` edits the config.

use crate::config::{Bot, Config, Team};
use crate::domain::access::link::{LIFETIME, new_code};
use crate::domain::{
    Chat, Event, EventKind, Link, LinkId, LinkState, PersonName, Platform, Refusal, UserId, Via, earlier, later,
};
use crate::engine::{Engine, Op, Result, Wait};
use crate::platforms::{self, Adapter};
use crate::store::{self, Topic, receipts};
use crate::wire::{LinkView, NewLink};

/// How many wrong codes one account may try in a code's lifetime.
const GUESSES: u32 = 5;

pub fn bot_for(config: &Config, wanted: Option<Platform>) -> Result<&Bot> {
    let known = config.bots.as_slice();
    let detail = match (wanted, known) {
        (Some(platform), _) if let Some(bot) = config.bot(platform) => return Ok(bot),
        (None, [only]) => return Ok(only),
        (Some(platform), _) if platforms::find(platform).is_none() => {
            format!("There is no platform `{platform}`. Use `{}`.", platforms::each("` or `", Adapter::platform))
        }
        (Some(platform), _) => format!("The bridge has no {} bot. Run `crewline init {platform}`.", platform.title()),
        (None, []) => "The bridge has no bot yet. Run `crewline init`.".into(),
        (None, _) => {
            let commands: Vec<_> = known.iter().map(|bot| format!("`crewline link {}`", bot.platform())).collect();
            format!("Say where: {}.", commands.join(" or "))
        }
    };
    Err(Refusal::invalid("platform", detail).into())
}

/// Returns the code, which can't be had again.
pub async fn offer(op: &mut Op, platform: Platform, input: NewLink) -> Result<(String, Link)> {
    let team = op.config.team(&input.team)?;
    let takes_chat = input.chat || input.person.is_none();
    let person = match input.person {
        Some(name) => Some(linkable(&op.config, name, platform, input.replace)?),
        None => first_user(&op.config, &team, platform).filter(|_| !input.chat),
    };
    let (expires_at, state) = (later(op.now, LIFETIME), LinkState::Waiting);
    let link = Link { id: LinkId::new(), platform, team: team.name.clone(), takes_chat, person, expires_at, state };
    let code = new_code();
    store::links::prune(&mut op.tx, earlier(op.now, LIFETIME)).await?;
    store::links::add(&mut op.tx, &code, &link).await?;
    let event = Event::new(EventKind::LinkOffered, &team.name, op.now).by("admin", Via::Api);
    op.record(event.saying(format!("A {} code for {}", platform.title(), link.purpose()))).await?;
    Ok((code, link))
}

fn first_user(config: &Config, team: &Team, platform: Platform) -> Option<PersonName> {
    let [only] = team.approvers.as_slice() else { return None };
    config.account(only, platform).is_none().then(|| only.clone())
}

fn linkable(config: &Config, name: PersonName, platform: Platform, replace: bool) -> Result<PersonName> {
    if config.teams.values().any(|team| name.as_str().parse().is_ok_and(|agent| team.declared(&agent).is_some())) {
        return Err(Refusal::invalid("person", format!("`{name}` is an agent's name. Choose another.")).into());
    }
    let name = config.person_named(name.as_str()).cloned().unwrap_or(name);
    if config.account(&name, platform).is_some() && !replace {
        let detail = format!(
            "`{name}` already has a {} account. To put another in its place add --replace, which alerts the old one.",
            platform.title()
        );
        return Err(Refusal::Conflict(detail).into());
    }
    Ok(name)
}

/// Takes a code that `sender` wrote in `chat`, where the bot may have met an `obstacle`. A right one is spent even if it
/// is refused, since others may have read it.
pub async fn redeem(
    op: &mut Op,
    code: &str,
    chat: Chat,
    sender: Option<UserId>,
    obstacle: Option<String>,
) -> Result<Link> {
    let account = format!("{}:{}", chat.platform, sender.map_or("anonymous".into(), |user| user.to_string()));
    let period = op.now.timestamp().unsigned_abs() / LIFETIME.as_secs();
    let guess = |number: u32| format!("guess/{account}/{period}/{number}");
    if receipts::find::<()>(&mut op.tx, &guess(GUESSES)).await?.is_some() {
        return Err(Refusal::TooMany("That was too many wrong codes. Try again in ten minutes.".into()).into());
    }
    let found = store::links::with_code(&mut op.tx, code).await?.map(|link| link.aged_to(op.now));
    let Some(mut link) = found.filter(|link| link.platform == chat.platform && link.state == LinkState::Waiting) else {
        let guesses = Vec::from_iter((1..=GUESSES).map(guess));
        let detail = "That code is wrong, used or out of date. `crewline link` makes a new one.";
        return Err(op.refuse_on_record(Refusal::NotFound(detail.into()), |op| Box::pin(count_guess(op, guesses))));
    };
    let obstacle =
        obstacle.map(|cause| format!("Cards would fail in that chat: {cause}. Then link it with a new code."));
    let (state, said) = match objection(&op.config, &link, sender).or(obstacle) {
        Some(reason) => (LinkState::Refused { reason: reason.clone() }, reason),
        None => {
            let used =
                LinkState::Used { chat: link.takes_chat.then_some(chat), user: link.person.as_ref().and(sender) };
            (used, format!("In {chat}, for {}", link.purpose()))
        }
    };
    link.state = state;
    store::links::update(&mut op.tx, &link).await?;
    op.record(Event::new(EventKind::LinkUsed, &link.team, op.now).by(account, Via::Chat(chat.platform)).saying(said))
        .await?;
    Ok(link)
}

/// Uses up the first of the `guesses` that is left.
async fn count_guess(op: &mut Op, guesses: Vec<String>) -> Result<()> {
    for guess in guesses {
        if receipts::add(&mut op.tx, &guess, op.now, &()).await? {
            break;
        }
    }
    Ok(())
}

fn objection(config: &Config, link: &Link, sender: Option<UserId>) -> Option<String> {
    let person = link.person.as_ref()?;
    let Some(user) = sender else {
        return Some("The code was sent anonymously, so it shows no account. Send a new one as yourself.".into());
    };
    let owner = config.person_with(link.platform, user).filter(|owner| *owner != person)?;
    Some(format!("The code was for {person}, but {owner} sent it. `crewline link --chat` links a chat alone."))
}

/// Waits for the code to be used or to expire, until `patience` ends.
pub async fn watch(engine: &Engine, id: &LinkId, patience: impl Wait) -> Result<LinkView> {
    let read = async || -> Result<Link> {
        let found = store::links::get(&mut *engine.read().await?, id).await?;
        Ok(found.ok_or_else(|| Refusal::NotFound(format!("There is no link `{id}`.")))?)
    };
    let Link { team, expires_at, .. } = read().await?;
    let patience = async {
        tokio::select! {
            () = patience => {}
            () = engine.clock.sleep_until(expires_at) => {}
        }
    };
    let link = engine.wait_for(Topic::Events(team), patience, read, |link| link.state != LinkState::Waiting).await?;
    Ok(LinkView { in_effect: in_effect(&engine.config(), &link), link: link.aged_to(engine.clock.now()) })
}

fn in_effect(config: &Config, link: &Link) -> bool {
    let (LinkState::Used { chat, user }, Some(team)) = (&link.state, config.teams.get(&link.team)) else {
        return false;
    };
    chat.is_none_or(|chat| team.has_chat(&chat))
        && link.person.as_ref().is_none_or(|person| config.account(person, link.platform) == *user)
}

//! What a button does.

use super::unconfirmed;
use crate::chat::buttons::Press;
use crate::chat::cards::prompts;
use crate::domain::delivery::errand::Errand;
use crate::domain::{Actor, Chat, Choice, Destination, Post, Priority, Refusal, Wanted};
use crate::engine::access::grants;
use crate::engine::attention::acknowledgements;
use crate::engine::checkins::instructions;
use crate::engine::conversations::{desk_stops, evidence};
use crate::engine::delivery::posting::Draft;
use crate::engine::replies::{self, tracked, waiting};
use crate::engine::requests::decisions::{self, Visitor};
use crate::engine::requests::passing;
use crate::engine::teamwork::tasks::people;
use crate::engine::{Error, Op, Result};
use crate::platforms::{Adapter, Message, Tap, TapAnswer};
use crate::text::{Line, Text};

const ASKED_DIRECTLY: &str = "Nobody can reply here, so I have asked you in my direct chat. If nothing comes, open that, \
    press Start, and tap again.";

/// Whether the tapper has sent something about the same request that the agent has yet to get. They meant the two
/// together, and an agent may read nothing more once it has its answer.
pub(super) async fn overtakes_reply(op: &mut Op, adapter: &Adapter, tap: &Tap) -> Result<bool> {
    let press = tap.data.parse::<Press>().ok().filter(|press| press.choice != Choice::Stop);
    let Some(press) = press else { return Ok(false) };
    waiting::is_about(op, adapter.platform(), tap.place, tap.user, &press.request).await
}

pub(super) async fn handle(op: &mut Op, adapter: &'static Adapter, tap: &Tap) -> Result<TapAnswer> {
    let platform = adapter.platform();
    let (visitor, press) = (Visitor::in_chat(&op.config, platform, tap.user), tap.data.parse::<Press>());
    let errand = Errand::read(&tap.data);
    let counts_once = press.is_ok() || matches!(errand, Some(Errand::Task(..) | Errand::Diff(_) | Errand::AllSaid(_)));
    if counts_once && !op.is_first(&format!("tap/{platform}/{}", tap.id)).await? {
        return Ok(TapAnswer::Done("That tap has been handled.".into()));
    }
    if let Some(errand) = errand {
        let here = (tracked::chat_at(op, platform, tap.place).await?, tap.reply_place());
        return Ok(TapAnswer::Done(match errand {
            Errand::ShowAll(run) => return super::digests::show_all(op, adapter, tap, run).await,
            Errand::SendTo { offer, index } => replies::take_offer(op, platform, tap.user, &offer, index).await?,
            Errand::AskAgain(turn) => desk_stops::ask_again(op, &visitor, &turn).await?,
            Errand::Acknowledge(id) => acknowledgements::of_notice(op, &visitor, &id).await?,
            Errand::Task(wanted, id) => people::perform(op, visitor.known()?, visitor.via, &id, wanted, "").await?,
            Errand::Diff(id) => evidence::send(op, &id, visitor.known()?, here).await?.unwrap_or("It follows.").into(),
            Errand::AllSaid(id) => {
                evidence::send_all_said(op, &id, visitor.known()?, here).await.map(|()| "It follows.".into())?
            }
            Errand::Keep(turn) => instructions::keep(op, (visitor.known()?, visitor.via), &turn).await?,
            Errand::Forget(id) => instructions::forget(op, (visitor.known()?, visitor.via), &id).await?,
            Errand::Revoke(id) => grants::revoke(op, &id, Some(visitor.known()?), visitor.via).await?.revoked(),
        }));
    }
    let Ok(press) = press else { return Ok(TapAnswer::Refused("This button does nothing here.".into())) };
    let mut chat = tracked::chat_at(op, platform, tap.place).await?;
    if let Some(posted) = tap.on
        && let Some(tracked) =
            tracked::used(op, adapter, &visitor, (chat, posted), unconfirmed::by_button(adapter, &press)).await?
    {
        chat = tracked.chat;
        if tracked.lacks_files && press.choice.approves() {
            return Ok(TapAnswer::Refused(
                "Not all of its files are in this chat, so it can't be approved here.".into(),
            ));
        }
    }
    // What the tap has shown about its message holds even if the tap is refused.
    match op.attempt(async |op| act(op, adapter, &visitor, chat, tap, &press).await).await {
        Err(Error::Refused(refusal)) => Ok(TapAnswer::Refused(super::spelled(adapter, &refusal.to_string()))),
        other => other,
    }
}

#[tracing::instrument(name = "tap", skip_all, fields(request = %press.request, platform = %chat.platform))]
async fn act(
    op: &mut Op,
    adapter: &Adapter,
    visitor: &Visitor,
    chat: Chat,
    tap: &Tap,
    press: &Press,
) -> Result<TapAnswer> {
    let words = match (&press.choice, tap.typed.clone()) {
        (Choice::Reason(_), _) => Some(preset(op, visitor, press).await?),
        (Choice::PassTo(_), _) => Some(chosen_person(op, press)?),
        (choice, _) if !choice.needs_words() => None,
        (_, Some(typed)) => Some(typed),
        (_, None) => {
            let prompt_in = (!adapter.capabilities.forms).then_some(chat);
            return ask_for_words(op, visitor, prompt_in, tap, press).await;
        }
    };
    let done = decisions::decide(op, visitor, &press.request, press.revision, press.choice.act(words, None)).await?;
    Ok(TapAnswer::Done(match press.choice {
        Choice::Reject if tap.is_read_only => format!("{done} To say why, use /tell in my direct chat."),
        Choice::Reject => format!("{done} To say why, reply to the card."),
        _ => done,
    }))
}

fn chosen_person(op: &Op, press: &Press) -> Result<String, Refusal> {
    let person = op.config.people.keys().find(|person| Choice::pass_to(person) == press.choice);
    person.map(ToString::to_string).ok_or_else(|| Refusal::Conflict("That person has left. Tap Pass on again.".into()))
}

async fn preset(op: &mut Op, visitor: &Visitor, press: &Press) -> Result<String> {
    let (team, request, _) =
        decisions::admit(op, visitor, &press.request, press.revision, &press.choice.act(None, None)).await?;
    if let Some(reason) = team.reasons.iter().find(|reason| Choice::reason(reason) == press.choice) {
        return Ok(reason.clone());
    }
    let refusal = Refusal::Conflict("That reason is no longer on offer. Tap Request changes again.".into());
    decisions::refuse(op, visitor, &request, refusal)
}

/// Nobody is asked to type something that would then be refused.
async fn ask_for_words(
    op: &mut Op,
    visitor: &Visitor,
    prompt_in: Option<Chat>,
    tap: &Tap,
    press: &Press,
) -> Result<TapAnswer> {
    let act = press.choice.act(None, None);
    let (team, request, actor) = decisions::admit(op, visitor, &press.request, press.revision, &act).await?;
    let wanted = match press.choice {
        Choice::Reply => Wanted::Answer,
        Choice::PassOn => Wanted::Person,
        Choice::RequestChanges if !team.reasons.is_empty() => Wanted::Reason,
        _ => Wanted::Feedback,
    };
    let form = |choice, title: &str, label: &str| TapAnswer::Form {
        data: Press::on(&request, choice).to_string(),
        title: title.into(),
        label: label.into(),
    };
    let ask = |question: &str, buttons| {
        TapAnswer::Private(vec![Message { buttons, ..Text::from(Line::new().plain(question)).into() }])
    };
    let others = match &actor {
        Actor::Person { name, .. } if wanted == Wanted::Person => {
            passing::candidates(&mut op.tx, &team, name, op.now).await?
        }
        _ => Vec::new(),
    };
    Ok(match (prompt_in, wanted, actor) {
        (_, Wanted::Person, _) if others.is_empty() => TapAnswer::Refused("Everyone else on the team is away.".into()),
        (Some(chat), _, Actor::Person { name, .. }) => {
            let prompt = Post::Prompt { request: request.id.clone(), revision: request.revision, person: name, wanted };
            let draft = Draft::new(prompt, Priority::Low).awaited();
            if tap.is_read_only {
                draft.queue(op, Some(&team), Chat::direct(chat.platform, tap.user), Destination::Direct).await?;
                return Ok(TapAnswer::Refused(ASKED_DIRECTLY.into()));
            }
            draft.queue(op, Some(&team), chat, Destination::At(tap.reply_place())).await?;
            let how = if wanted == Wanted::Person { "Tap a name in" } else { "Reply to" };
            TapAnswer::Done(format!("{how} the message that follows."))
        }
        (_, Wanted::Reason, _) => {
            ask(&format!("What should {} change?", request.from), prompts::reasons(&team, &request))
        }
        (_, Wanted::Person, _) => ask("Who should take it?", prompts::people(&request, &others)),
        (_, Wanted::Feedback, _) => form(Choice::Write, "Request changes", "What should change?"),
        (_, Wanted::Answer, _) => form(Choice::Reply, "Reply", "Your answer"),
    })
}

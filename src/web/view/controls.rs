//! The form that answers a request. It names the revision that it was shown with. It is one form for all of a card's
//! buttons, so that no Approve can leave an edit behind, and the fields in a fold are named after that fold's choice.

use maud::{Markup, html};

use super::form::Form;
use super::parts::href;
use super::text;
use crate::config::Team;
use crate::domain::requests::summary::Group;
use crate::domain::{Act, Body, Choice, Refusal, Request, State};
use crate::text::Editable;
use crate::web::visit::{Fields, Visit};

/// Where a card is shown. Its name is what the form sends, to be led back there.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Setting {
    Inbox,
    OwnPage,
    Conversation,
}

impl Setting {
    pub fn href(self, request: &Request) -> String {
        match self {
            Self::Inbox => "/".into(),
            Self::OwnPage => href(&request.id),
            Self::Conversation => href(request.root()),
        }
    }
}

/// The `action` of a form that sends words, and makes no choice.
pub const COMMENT: &str = "comment";
/// The same, for a turn in a conversation.
pub const SAY: &str = "say";
pub const ASK_AGAIN: &str = "ask_again";

/// A chat has `/stop` for work under way, so only here does that need a button.
pub fn choices(visit: &Visit, team: &Team, request: &Request<impl Body>) -> Vec<(Choice, String)> {
    let (actor, authority) = (visit.actor(), team.authority());
    let is_given_work = request.kind.is_handoff() || request.kind.is_call();
    match is_given_work && request.permits(&actor, &Act::Stop, &authority).is_ok() {
        true => vec![(Choice::Stop, "Stop".into())],
        false => request.choices_for(&actor, &authority),
    }
}

/// Whether the person's answer or approval is still wanted.
pub fn is_wanted(visit: &Visit, request: &Request<impl Body>) -> bool {
    let settles = |(choice, _): &(Choice, String)| {
        *choice == Choice::Reply || request.is_approved_by(choice) || request.is_about_budget()
    };
    visit.team_named(&request.team).is_some_and(|team| choices(visit, team, request).iter().any(settles))
}

pub fn is_mine(visit: &Visit, group: &Group) -> bool {
    is_wanted(visit, &group.oldest)
}

/// `None` when there is nothing that this person may do.
pub fn of(visit: &Visit, team: &Team, request: &Request, setting: Setting, seen_comment: i64) -> Option<Markup> {
    let (card, choices) = (Controls::new(visit, team, request, setting), choices(visit, team, request));
    let (folded, open): (Vec<_>, Vec<_>) = choices.iter().partition(|(choice, _)| card.is_among_folds(choice));
    let controls = html! {
        input type="hidden" name="seen_comment" value=(seen_comment);
        @if request.is_blocked() { (button(ASK_AGAIN, "go", "Ask again")) }
        @for (choice, label) in open { (card.control(choice, label)) }
        div.folds { @for (choice, label) in folded { (card.control(choice, label)) } }
        @for (_, approve) in choices.iter().filter(|(choice, _)| *choice == Choice::Approve) { (card.approve_with_words(approve)) }
    };
    let id = card.form.id_of("controls");
    (!choices.is_empty())
        .then(|| card.post(html! { fieldset.controls id=(id) aria-label="Your answer" { (controls) } }))
}

/// Its fields belong to the card's form, where there is one.
pub fn comment(visit: &Visit, team: &Team, request: &Request) -> Markup {
    let card = Controls::new(visit, team, request, Setting::OwnPage);
    let fields = html! {
        div.composer.fields #end {
            (card.form.textarea("text", &when_read(team, request)))
            (card.form.files("files"))
            button form=(card.form.id) name="action" value=(COMMENT) { "Send comment" }
        }
    };
    if choices(visit, team, request).is_empty() { card.post(fields) } else { fields }
}

fn when_read(team: &Team, request: &Request) -> String {
    let is_launched = |agent| team.agents.get(agent).is_some_and(|it| it.launch.is_some());
    match request.to.agent().filter(|_| request.work().is_some()) {
        _ if !request.state.is_waiting() => {
            "This has ended, so a comment changes nothing. The agents get it in their inbox".into()
        }
        Some(agent) if is_launched(agent) => {
            format!("{agent} reads no comments while it runs, so it won't read this in time. Stop ends its work")
        }
        Some(agent) if request.state == State::Accepted => {
            format!("{agent} reads this when it next checks its inbox, which may be after the work is done")
        }
        _ => "A comment reaches the agents, and decides nothing".into(),
    }
}

/// Where a person writes the next turn. One who may not, for the reason in `obstacle`, can still comment.
pub fn composer(visit: &Visit, request: &Request, agent: &str, obstacle: Option<&Refusal>) -> Markup {
    let form = Form::new(visit, format!("turn-{}", request.root()));
    let (label, action, send) = match obstacle {
        Some(why) => (format!("{why} What you write here stays a comment."), COMMENT, "Send comment"),
        None => (format!("Write to {agent}"), SAY, "Send"),
    };
    let fields = html! {
        input type="hidden" name="revision" value="1";
        div.composer.fields #end { (form.textarea("text", &label)) (form.files("files")) (button(action, "primary", send)) }
    };
    form.post(&href(request.root()), fields)
}

struct Controls<'a> {
    form: Form<'a>,
    team: &'a Team,
    request: &'a Request,
    setting: Setting,
}

impl<'a> Controls<'a> {
    fn new(visit: &'a Visit, team: &'a Team, request: &'a Request, setting: Setting) -> Self {
        Self { form: Form::new(visit, format!("form-{}", request.id)), team, request, setting }
    }

    /// Those stand apart from Approve, so that a thumb aimed at Reject can't land on it.
    fn is_among_folds(&self, choice: &Choice) -> bool {
        match choice {
            Choice::Reply => !self.request.option_labels().is_empty(),
            _ => matches!(choice, Choice::RequestChanges | Choice::Reject | Choice::Acknowledge | Choice::PassOn),
        }
    }

    fn control(&self, choice: &Choice, label: &str) -> Markup {
        let reply = || html! { (self.words(choice, "Your answer")) (self.files(choice)) (button(choice, "primary", "Send answer")) };
        match choice {
            Choice::Option(index) if let Some(question) = self.request.question().filter(|it| it.multiple) => {
                let number = index.to_string();
                self.form.checkbox("option", &number, &number, label, question.ticked.contains(index))
            }
            Choice::Option(index) => html! {
                @if let Some(also) = self.request.also_allowed_by(choice) { p.hint { (text::plain(also)) } }
                button.choice name="option" value=(index) { (text::plain(label)) }
            },
            Choice::Grant => html! {
                @if let Some(rule) = self.request.wider_rule() {
                    p.hint { (label) " also allows:" }
                    pre { (crate::text::exact(rule)) }
                }
                (button(choice, "", label))
            },
            Choice::RequestChanges => self.fold(choice, label, "", self.feedback(choice)),
            Choice::Reject => {
                let fields = html! { (self.words(choice, "Reason (optional)")) (button(choice, "stop", label)) };
                self.fold(choice, label, "stop", fields)
            }
            Choice::PassOn => {
                let people = self.form.select("person", "To whom?", Some("Choose someone"), &self.team.members);
                self.fold(choice, label, "", html! { (people) (self.form.cause(&format!("text-{choice}"))) (button(choice, "primary", "Pass it on")) })
            }
            Choice::Reply if self.is_among_folds(choice) => self.fold(choice, label, "", reply()),
            Choice::Reply => html! { div.fields { (reply()) } },
            Choice::Approve => button(choice, "go", label),
            Choice::Done => button(choice, "primary", label),
            Choice::Stop => button(choice, "stop", label),
            _ => button(choice, "", label),
        }
    }

    fn approve_with_words(&self, approve: &str) -> Markup {
        html! {
            div.folds.minor {
                (self.fold(&Choice::Approve, &format!("{approve} with a note"), "", html! {
                    (self.words(&Choice::Approve, &format!("Note for {}", self.request.from)))
                    (button(Choice::Approve, "go", &format!("{approve} with this note")))
                }))
                @if self.request.approval().is_some_and(|approval| approval.editable) { (self.editor()) }
            }
        }
    }

    fn feedback(&self, choice: &Choice) -> Markup {
        html! {
            @for (index, reason) in self.team.reasons.iter().enumerate() {
                (self.form.checkbox("reason", &index.to_string(), reason, reason, false))
            }
            (self.words(choice, &format!("What should {} change?", self.request.from)))
            (self.files(choice))
            (button(choice, "primary", "Send feedback"))
        }
    }

    /// Opening another fold doesn't close it, since every Approve sends what it holds.
    fn editor(&self) -> Markup {
        // A draft is never carried over onto a newer text.
        let (id, revision) = (self.form.id_of(&format!("body{}", self.request.revision)), self.request.revision);
        let is_current = self.form.refused.is_some_and(|refused| refused.form.parsed("revision") == Some(revision));
        let edited = is_current.then(|| self.form.sent("body")).flatten();
        html! {
            details id=(self.form.id_of("editor")) open[edited.is_some()] {
                summary { "Edit and approve" }
                div.fields {
                    label for=(id) { "The plan. " (self.request.from) " will follow your version" }
                    // After Back, a browser would fill in what it remembers, whatever revision the page has by then.
                    textarea.source id=(id) name="body" rows="12" autocomplete="off" {
                        (edited.map_or_else(|| Editable::new(&self.request.body).shown(), String::from))
                    }
                    (self.form.cause("body"))
                    (button("approve_edited", "go", "Approve my version"))
                    a.button href=(self.setting.href(self.request)) data-resets=(id) { "Discard my edit" }
                }
            }
        }
    }

    fn post(&self, controls: Markup) -> Markup {
        let fields = html! {
            // Enter on a checkbox presses a form's first button, which must not be Approve.
            input type="submit" disabled hidden;
            input type="hidden" name="revision" value=(self.request.revision);
            input type="hidden" name="back" value=(self.setting);
            (controls)
        };
        self.form.post(&href(&self.request.id), fields)
    }

    /// Fields that open on a tap. One of a card's is open at a time.
    fn fold(&self, choice: &Choice, label: &str, class: &str, fields: Markup) -> Markup {
        let was_sent = self.form.refused.is_some_and(|refused| {
            let is_its = sent_fold(self.request, &refused.form).as_ref() == Some(choice);
            let field = format!("text-{choice}");
            is_its
                && (refused.is_about(&field)
                    || refused.form.typed().any(|(name, _)| [&field, "reason"].contains(&name)))
        });
        html! {
            details id=(self.form.id_of(&choice.to_string())) name=(self.form.id_of("folds")) open[was_sent] {
                summary.(class) { (label) }
                div.fields { (fields) }
            }
        }
    }

    fn words(&self, choice: &Choice, label: &str) -> Markup {
        self.form.textarea(&format!("text-{choice}"), label)
    }

    fn files(&self, choice: &Choice) -> Markup {
        self.form.files(&format!("files-{choice}"))
    }
}

/// What the pressed button chooses. An option's button has its number for a value, and so can't name an action too.
pub fn sent_choice(form: &Fields) -> Option<Choice> {
    match form.get("action") {
        None | Some("choose") => form.parsed("option").map(Choice::Option),
        Some(name) => name.parse().ok(),
    }
}

/// The choice whose fields go with the pressed button. Those of any other are not sent.
pub fn sent_fold(request: &Request, form: &Fields) -> Option<Choice> {
    Some(match sent_choice(form)? {
        choice if request.is_approved_by(&choice) => Choice::Approve,
        Choice::Option(_) if request.kind.is_permission() => Choice::Reject,
        Choice::Option(_) | Choice::Done | Choice::Acknowledge => Choice::Reply,
        choice => choice,
    })
}

fn button(action: impl std::fmt::Display, class: &str, label: &str) -> Markup {
    html! { button.(class) name="action" value=(action) { (label) } }
}

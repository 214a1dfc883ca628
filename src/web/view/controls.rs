//! The form that answers a request. It names the revision that it was shown with, and it is one form for all of a
//! card's buttons, so that whatever was typed comes along whichever is pressed.

use std::fmt::Display;

use maud::{Markup, html};

use super::parts::{self, href};
use super::text;
use crate::config::Team;
use crate::domain::requests::summary::Group;
use crate::domain::{Body, Choice, Refusal, Request};
use crate::text::Editable;
use crate::web::visit::Visit;

/// Where a card is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Inbox,
    OwnPage,
    Conversation,
}

/// The `action` of a form that sends words, and makes no choice.
pub const COMMENT: &str = "comment";
/// The same, for a turn in a conversation.
pub const SAY: &str = "say";

fn choices(visit: &Visit, team: &Team, request: &Request<impl Body>) -> Vec<(Choice, String)> {
    request.choices_for(&visit.actor(), &team.authority())
}

/// Whether the person's answer or approval is still wanted.
pub fn is_mine(visit: &Visit, group: &Group) -> bool {
    let is_wanted = |(choice, _): &(Choice, String)| *choice == Choice::Reply || group.oldest.is_approved_by(choice);
    visit.team_named(&group.oldest.team).is_some_and(|team| choices(visit, team, &group.oldest).iter().any(is_wanted))
}

/// `None` when there is nothing that this person may do.
pub fn of(visit: &Visit, team: &Team, request: &Request, setting: Setting) -> Option<Markup> {
    let (forms, choices) = (Forms { visit, team, request, setting }, choices(visit, team, request));
    let (folded, open): (Vec<_>, Vec<_>) = choices.iter().partition(|(choice, _)| forms.is_among_folds(choice));
    let controls = html! {
        @for (choice, label) in open { (forms.control(choice, label)) }
        @if !request.kind.is_turn() { div.folds { @for (choice, label) in folded { (forms.control(choice, label)) } } }
        @for (_, approve) in choices.iter().filter(|(choice, _)| *choice == Choice::Approve) { (forms.approve_with_words(approve)) }
    };
    (!choices.is_empty()).then(|| forms.form(html! { fieldset.controls aria-label="Your answer" { (controls) } }))
}

/// Its fields belong to the card's form, where there is one.
pub fn comment(visit: &Visit, team: &Team, request: &Request) -> Markup {
    let forms = Forms { visit, team, request, setting: Setting::OwnPage };
    let (form, id) = (forms.id("form"), forms.id("text-comment"));
    let fields = html! {
        div.composer.fields {
            label for=(id) { "A comment reaches the agents, and decides nothing" }
            textarea id=(id) form=(form) name="text" rows="3" {}
            input type="file" form=(form) name="files" multiple aria-label="Files to send with it";
            button form=(form) name="action" value=(COMMENT) { "Send comment" }
        }
    };
    if choices(visit, team, request).is_empty() { forms.form(fields) } else { fields }
}

/// Where a person writes the next turn. One who may not, for the reason in `obstacle`, can still comment.
pub fn composer(visit: &Visit, request: &Request, agent: &str, obstacle: Option<&Refusal>) -> Markup {
    let (id, action) = (format!("text-turn-{}", request.root()), if obstacle.is_some() { COMMENT } else { SAY });
    let label =
        obstacle.map_or(format!("Write to {agent}"), |why| format!("{why} What you write here stays a comment."));
    html! {
        form id={ "turn-" (request.root()) } method="post" enctype="multipart/form-data" action=(href(request.root())) {
            (parts::csrf(visit))
            input type="hidden" name="revision" value="1";
            div.composer.fields {
                label for=(id) { (text::plain(&label)) }
                textarea id=(id) name="text" rows="3" {}
                (attach())
                (button(action, "primary", if obstacle.is_some() { "Send comment" } else { "Send" }))
            }
        }
    }
}

struct Forms<'a> {
    visit: &'a Visit,
    team: &'a Team,
    request: &'a Request,
    setting: Setting,
}

impl Forms<'_> {
    /// Those stand apart from Approve, so that a thumb aimed at Reject can't land on it.
    fn is_among_folds(&self, choice: &Choice) -> bool {
        match choice {
            Choice::Reply => !self.request.option_labels().is_empty(),
            _ => matches!(choice, Choice::RequestChanges | Choice::Reject | Choice::Acknowledge),
        }
    }

    fn control(&self, choice: &Choice, label: &str) -> Markup {
        let reply =
            || html! { (self.field(choice, "Your answer")) (attach()) (button(choice, "primary", "Send answer")) };
        match choice {
            Choice::Option(index) if let Some(question) = self.request.question().filter(|it| it.multiple) => html! {
                label.choice {
                    input type="checkbox" id=(self.id(format!("option{index}"))) name="option" value=(index)
                        checked[question.ticked.contains(index)];
                    (text::plain(label))
                }
            },
            Choice::Option(index) => html! { button.choice name="option" value=(index) { (text::plain(label)) } },
            Choice::Grant => html! {
                p.hint { (label) " also allows:" }
                pre { (crate::text::exact(self.request.session_rule().unwrap_or_default())) }
                (button(choice, "", label))
            },
            Choice::RequestChanges => self.fold(choice, label, "", self.feedback()),
            Choice::Reject => {
                let fields = html! { (self.field(choice, "Reason (optional)")) (button(choice, "stop", label)) };
                self.fold(choice, label, "stop", fields)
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
                (self.fold(Choice::Approve, &format!("{approve} with a note"), "", html! {
                    (self.field(&Choice::Approve, &format!("Note for {}", self.request.from)))
                    (button(Choice::Approve, "go", &format!("{approve} with this note")))
                }))
                @if self.request.approval().is_some_and(|approval| approval.editable) { (self.edit()) }
            }
        }
    }

    fn feedback(&self) -> Markup {
        let question = format!("What should {} change?", self.request.from);
        html! {
            @for (index, reason) in self.team.reasons.iter().enumerate() {
                label.choice { input type="checkbox" id=(self.id(format!("reason{index}"))) name="reason" value=(reason); (reason) }
            }
            (self.field(&Choice::RequestChanges, &question))
            (attach())
            (button(Choice::RequestChanges, "primary", "Send feedback"))
        }
    }

    fn edit(&self) -> Markup {
        // The revision is in the id, so that a draft is never carried over onto a newer text.
        let id = self.id(format!("body{}", self.request.revision));
        let fields = html! {
            label for=(id) { "The plan. " (self.request.from) " will follow your version" }
            // After Back, a browser would fill in what it remembers, whatever revision the page has by then.
            textarea.source id=(id) name="body" rows="12" autocomplete="off" { (Editable::new(&self.request.body).shown()) }
            (button("approve_edited", "go", "Approve my version"))
        };
        self.fold("approve_edited", "Edit and approve", "", fields)
    }

    fn id(&self, part: impl Display) -> String {
        format!("{part}-{}", self.request.id)
    }

    fn form(&self, fields: Markup) -> Markup {
        html! {
            form id=(self.id("form")) method="post" enctype="multipart/form-data" action=(href(&self.request.id)) {
                // Enter on a checkbox presses a form's first button, which must not be Approve.
                input type="submit" disabled hidden;
                (parts::csrf(self.visit))
                input type="hidden" name="revision" value=(self.request.revision);
                @if self.setting == Setting::Inbox { input type="hidden" name="back" value="inbox"; }
                @if self.setting == Setting::Conversation { input type="hidden" name="back" value="thread"; }
                (fields)
            }
        }
    }

    /// Fields that open on a tap. One of a card's is open at a time.
    fn fold(&self, action: impl Display, label: &str, class: &str, fields: Markup) -> Markup {
        html! {
            details id=(self.id(action)) name=(self.id("forms")) {
                summary.(class) { (label) }
                div.fields { (fields) }
            }
        }
    }

    fn field(&self, action: &Choice, label: &str) -> Markup {
        let id = self.id(format!("text-{action}"));
        html! { label for=(id) { (label) } textarea id=(id) name="text" rows="3" {} }
    }
}

fn button(action: impl Display, class: &str, label: &str) -> Markup {
    html! { button.(class) name="action" value=(action) { (label) } }
}

fn attach() -> Markup {
    html! { input type="file" name="files" multiple aria-label="Files to send with it"; }
}

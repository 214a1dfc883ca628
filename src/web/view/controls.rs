//! The form that answers a request. It names the revision that it was shown with, and it is one form for all of a
//! card's buttons, so that whatever was typed comes along whichever is pressed.

use maud::{Markup, html};

use super::parts::{self, href};
use super::text;
use crate::config::Team;
use crate::domain::summary::Group;
use crate::domain::{Act, Approval, Detail, Kind, Question, Refusal, Request, State};
use crate::text::Editable;
use crate::web::visit::Visit;

/// Where a card is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Inbox,
    OwnPage,
    Conversation,
}

#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Approve,
    /// The same as `Approve`, which takes an edit too.
    ApproveEdited,
    /// Approves, with the session rule.
    Grant,
    RequestChanges,
    Reject,
    Stop,
    /// A turn in a conversation.
    Say,
    Acknowledge,
    Choose,
    ChooseSeveral,
    Answer,
    Comment,
}

/// Whether the person could settle it, or bring it a step closer, now.
fn may_answer(visit: &Visit, team: &Team, request: &Request) -> bool {
    let act = if request.question().is_some() { Act::Confirm } else { Act::Reject(None) };
    request.permits(&visit.actor(), &act, &team.authority()).is_ok()
}

pub fn is_mine(visit: &Visit, group: &Group) -> bool {
    visit.team_named(&group.oldest.team).is_some_and(|team| awaits_me(visit, team, &group.oldest))
}

fn awaits_me(visit: &Visit, team: &Team, request: &Request) -> bool {
    let is_barred = request.rules().is_some_and(|rules| rules.objection(visit.person()).is_some());
    may_answer(visit, team, request) && !is_barred && !request.has_vote_of(visit.person(), &team.authority())
}

/// `None` when there is nothing that this person may do.
pub fn of(visit: &Visit, team: &Team, request: &Request, setting: Setting) -> Option<Markup> {
    let forms = Forms { visit, request, setting };
    let controls = match &request.detail {
        _ if request.turn().is_some() && request.state.is_waiting() => button(Action::Stop, "stop", "Stop"),
        _ if !may_answer(visit, team, request) => return None,
        Detail::Approval(approval) => forms.approval(team, approval),
        Detail::Question(question) => forms.question(question),
        Detail::Work(_) => return None,
    };
    Some(forms.form(html! { fieldset.controls aria-label="Your answer" { (controls) } }))
}

/// Its fields belong to the card's form, where there is one.
pub fn comment(visit: &Visit, team: &Team, request: &Request) -> Markup {
    let forms = Forms { visit, request, setting: Setting::OwnPage };
    let (form, id) = (forms.id("form"), forms.id("text-comment"));
    let fields = html! {
        div.composer.fields {
            label for=(id) { "A comment reaches the agents, and decides nothing" }
            textarea id=(id) form=(form) name="text" rows="3" {}
            input type="file" form=(form) name="files" multiple aria-label="Files to send with it";
            button form=(form) name="action" value=(Action::Comment) { "Send comment" }
        }
    };
    if request.work().is_none() && may_answer(visit, team, request) { fields } else { forms.form(fields) }
}

/// Where a person writes the next turn. One who may not, for the reason in `obstacle`, can still comment.
pub fn composer(visit: &Visit, request: &Request, agent: &str, obstacle: Option<&Refusal>) -> Markup {
    let (id, action) =
        (format!("text-turn-{}", request.root()), if obstacle.is_some() { Action::Comment } else { Action::Say });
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
    request: &'a Request,
    setting: Setting,
}

impl Forms<'_> {
    fn approval(&self, team: &Team, approval: &Approval) -> Markup {
        let is_permission = self.request.kind == Kind::Permission;
        let (approve, reject) = if is_permission { ("Allow", "Deny") } else { ("Approve", "Reject") };
        let may_approve = awaits_me(self.visit, team, self.request);
        let takes_plain_yes = may_approve && !approval.has_option_that(true);
        html! {
            @for (index, option) in approval.options.iter().enumerate().filter(|(_, it)| may_approve || !it.allows) {
                button.choice name="option" value=(index) { (text::plain(&option.label)) }
            }
            // Approve has a row to itself, so that a thumb aimed at Reject can't land on it.
            @if takes_plain_yes { (button(Action::Approve, "go", approve)) }
            @if let Some(rule) = approval.session_rule.as_ref().filter(|_| may_approve) {
                p.hint { (self.request.grant_label()) " also allows:" }
                pre { (crate::text::exact(rule)) }
                (button(Action::Grant, "", self.request.grant_label()))
            }
            div.folds {
                @if !is_permission { (self.request_changes(team)) }
                (self.fold(Action::Reject, reject, "stop", html! {
                    (self.field(Action::Reject, "Reason (optional)"))
                    (button(Action::Reject, "stop", reject))
                }))
            }
            @if takes_plain_yes {
                div.folds.minor {
                    (self.fold(Action::Approve, &format!("{approve} with a note"), "", html! {
                        (self.field(Action::Approve, &format!("Note for {}", self.request.from)))
                        (button(Action::Approve, "go", &format!("{approve} with this note")))
                    }))
                    @if approval.editable { (self.edit()) }
                }
            }
        }
    }

    fn request_changes(&self, team: &Team) -> Markup {
        let question = format!("What should {} change?", self.request.from);
        let fields = html! {
            @for (index, reason) in team.reasons.iter().enumerate() {
                label.choice { input type="checkbox" id=(self.id(format!("reason{index}"))) name="reason" value=(reason); (reason) }
            }
            (self.field(Action::RequestChanges, &question))
            (attach())
            (button(Action::RequestChanges, "primary", "Send feedback"))
        };
        self.fold(Action::RequestChanges, "Request changes", "", fields)
    }

    fn edit(&self) -> Markup {
        // The revision is in the id, so that a draft is never carried over onto a newer text.
        let id = self.id(format!("body{}", self.request.revision));
        let fields = html! {
            label for=(id) { "The plan. " (self.request.from) " will follow your version" }
            // After Back, a browser would fill in what it remembers, whatever revision the page has by then.
            textarea.source id=(id) name="body" rows="12" autocomplete="off" { (Editable::new(&self.request.body).shown()) }
            (button(Action::ApproveEdited, "go", "Approve my version"))
        };
        self.fold(Action::ApproveEdited, "Edit and approve", "", fields)
    }

    fn question(&self, question: &Question) -> Markup {
        let options = question.options.iter().map(|option| text::plain(option)).enumerate();
        let reply = html! { (self.field(Action::Answer, "Your answer")) (attach()) (button(Action::Answer, "primary", "Send answer")) };
        html! {
            @if question.multiple {
                @for (index, option) in options {
                    label.choice {
                        input type="checkbox" id=(self.id(format!("option{index}"))) name="option" value=(index)
                            checked[question.ticked.contains(&index)];
                        (option)
                    }
                }
                (button(Action::ChooseSeveral, "primary", "Done"))
            } @else if !question.options.is_empty() {
                @for (index, option) in options { button.choice name="option" value=(index) { (option) } }
            } @else {
                div.fields { (reply) }
            }
            div.folds {
                @if self.request.state == State::Open && self.request.waits_for_people() {
                    (button(Action::Acknowledge, "", "Acknowledge"))
                }
                @if !question.options.is_empty() { (self.fold(Action::Answer, "Reply", "", reply)) }
            }
        }
    }

    fn id(&self, part: impl std::fmt::Display) -> String {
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
    fn fold(&self, action: Action, label: &str, class: &str, fields: Markup) -> Markup {
        html! {
            details id=(self.id(action)) name=(self.id("forms")) {
                summary.(class) { (label) }
                div.fields { (fields) }
            }
        }
    }

    fn field(&self, action: Action, label: &str) -> Markup {
        let id = self.id(format!("text-{action}"));
        html! { label for=(id) { (label) } textarea id=(id) name="text" rows="3" {} }
    }
}

fn button(action: Action, class: &str, label: &str) -> Markup {
    html! { button.(class) name="action" value=(action) { (label) } }
}

fn attach() -> Markup {
    html! { input type="file" name="files" multiple aria-label="Files to send with it"; }
}

//! The forms that answer a request. Each names the revision that it was shown with.

use maud::{Markup, html};

use super::parts::{self, href};
use super::text;
use crate::config::Team;
use crate::domain::{Act, Approval, Detail, Kind, Question, Request, State, match_key};
use crate::text::clean;
use crate::web::visit::Visit;

/// Where a card is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Inbox,
    OwnPage,
}

#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Approve,
    ApproveEdited,
    RequestChanges,
    Reject,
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

pub fn awaits_me(visit: &Visit, team: &Team, request: &Request) -> bool {
    may_answer(visit, team, request) && !has_voted(visit, request)
}

fn has_voted(visit: &Visit, request: &Request) -> bool {
    let votes = request.approval().filter(|approval| approval.reviewers.is_empty()).map(|approval| &approval.votes);
    votes.into_iter().flatten().any(|vote| match_key(&vote.by) == visit.person().key())
}

/// `None` when there is nothing that this person may do.
pub fn of(visit: &Visit, team: &Team, request: &Request, setting: Setting) -> Option<Markup> {
    let forms = Forms { visit, request, setting };
    let controls = match &request.detail {
        _ if !may_answer(visit, team, request) => return None,
        Detail::Approval(approval) => forms.approval(team, approval),
        Detail::Question(question) => forms.question(question),
        Detail::Work(_) => return None,
    };
    Some(html! { fieldset.controls aria-label="Your answer" { (controls) } })
}

pub fn comment(visit: &Visit, request: &Request) -> Markup {
    let forms = Forms { visit, request, setting: Setting::OwnPage };
    let field = forms.field(Action::Comment, "A comment reaches the agents, and decides nothing", true);
    html! { div.composer { (forms.form(Action::Comment, html! { (field) button { "Send comment" } })) } }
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
        let may_approve = !has_voted(self.visit, self.request);
        html! {
            // Approve has a row to itself, so that a thumb aimed at Reject can't land on it.
            @if may_approve { (self.form(Action::Approve, html! { button.go { (approve) } })) }
            div.folds {
                @if !is_permission { (self.request_changes(team)) }
                (self.fold(Action::Reject, reject, "stop", html! {
                    (self.field(Action::Reject, "Reason (optional)", false))
                    button.stop { (reject) }
                }))
            }
            @if may_approve {
                div.folds.minor {
                    (self.fold(Action::Approve, &format!("{approve} with a note"), "", html! {
                        (self.field(Action::Approve, &format!("Note for {}", self.request.from), true))
                        button.go { (approve) " with this note" }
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
            (self.field(Action::RequestChanges, &question, team.reasons.is_empty()))
            button.primary { "Send feedback" }
        };
        self.fold(Action::RequestChanges, "Request changes", "", fields)
    }

    fn edit(&self) -> Markup {
        // The revision is in the id, so that a draft is never carried over onto a newer text.
        let id = self.id(format!("body{}", self.request.revision));
        let fields = html! {
            label for=(id) { "The plan. " (self.request.from) " will follow your version" }
            textarea.source id=(id) name="body" rows="12" required { (clean(&self.request.body).trim()) }
            button.go { "Approve my version" }
        };
        self.fold(Action::ApproveEdited, "Edit and approve", "", fields)
    }

    fn question(&self, question: &Question) -> Markup {
        let options = question.options.iter().map(|option| text::plain(option)).enumerate();
        let reply = html! { (self.field(Action::Answer, "Your answer", true)) button.primary { "Send answer" } };
        html! {
            @if question.multiple {
                (self.form(Action::ChooseSeveral, html! {
                    @for (index, option) in options {
                        label.choice {
                            input type="checkbox" id=(self.id(format!("option{index}"))) name="option" value=(index)
                                checked[question.ticked.contains(&index)];
                            (option)
                        }
                    }
                    button.primary { "Done" }
                }))
            } @else if !question.options.is_empty() {
                (self.form(Action::Choose, html! {
                    @for (index, option) in options { button.choice name="option" value=(index) { (option) } }
                }))
            } @else {
                (self.form(Action::Answer, reply.clone()))
            }
            div.folds {
                @if self.request.state == State::Open && self.request.waits_for_people() {
                    (self.form(Action::Acknowledge, html! { button { "Acknowledge" } }))
                }
                @if !question.options.is_empty() { (self.fold(Action::Answer, "Reply", "", reply)) }
            }
        }
    }

    fn id(&self, part: impl std::fmt::Display) -> String {
        format!("{part}-{}", self.request.id)
    }

    fn form(&self, action: Action, fields: Markup) -> Markup {
        html! {
            form method="post" action=(href(&self.request.id)) {
                (parts::csrf(self.visit))
                input type="hidden" name="action" value=(action);
                input type="hidden" name="revision" value=(self.request.revision);
                @if self.setting == Setting::Inbox { input type="hidden" name="back" value="inbox"; }
                (fields)
            }
        }
    }

    /// A form that opens on a tap. One of a card's is open at a time.
    fn fold(&self, action: Action, label: &str, class: &str, fields: Markup) -> Markup {
        html! {
            details id=(self.id(action)) name=(self.id("forms")) {
                summary.(class) { (label) }
                (self.form(action, fields))
            }
        }
    }

    fn field(&self, action: Action, label: &str, required: bool) -> Markup {
        let id = self.id(format!("text-{action}"));
        html! { label for=(id) { (label) } textarea id=(id) name="text" rows="3" required[required] {} }
    }
}

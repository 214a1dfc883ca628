//! What a person can choose to do to a request. Chat and the web draw these, and decide nothing themselves.

use strum::{Display, EnumIter, EnumString};

use crate::domain::{Act, Actor, Authority, Body, Kind, PersonName, Priority, Request, State, sha256};

/// Its name is what a web form sends.
#[derive(Clone, Debug, PartialEq, Display, EnumString, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Choice {
    #[strum(to_string = "approve", serialize = "approve_edited")]
    Approve,
    /// Approves, with what the request offers to make last.
    Grant,
    Stop,
    Reject,
    RequestChanges,
    /// Feedback in the person's own words.
    Write,
    /// A preset reason, named by a hash so that editing the config can't change what a button says.
    Reason(String),
    Acknowledge,
    #[strum(to_string = "choose")]
    Option(usize),
    #[strum(to_string = "choose_several")]
    Done,
    #[strum(to_string = "answer")]
    Reply,
    /// To the person that its words name.
    PassOn,
    /// The same, to a person who is named by a hash, since a name may not fit in a button.
    PassTo(String),
}

impl Choice {
    pub fn reason(text: &str) -> Self {
        Self::Reason(sha256(text).chars().take(12).collect())
    }

    pub fn pass_to(person: &PersonName) -> Self {
        Self::PassTo(format!("{:.12}", sha256(person.key())))
    }

    /// Stands for it in a chat button's data. Buttons outlive releases, so a letter never changes its meaning.
    pub fn letter(&self) -> &'static str {
        match self {
            Self::Approve => "a",
            Self::Grant => "f",
            Self::Stop => "s",
            Self::Reject => "r",
            Self::RequestChanges => "c",
            Self::Write => "w",
            Self::Reason(_) => "p",
            Self::Acknowledge => "k",
            Self::Option(_) => "o",
            Self::Done => "d",
            Self::Reply => "y",
            Self::PassOn => "h",
            Self::PassTo(_) => "i",
        }
    }

    /// What it does, with the person's words and their `edited` version of the body.
    pub fn act(&self, words: Option<String>, edited: Option<String>) -> Act {
        match self {
            Self::Approve | Self::Grant => Act::Approve { note: words, edited, grants: *self == Self::Grant },
            Self::Stop => Act::Stop,
            Self::Reject => Act::Reject(words),
            Self::RequestChanges | Self::Write | Self::Reason(_) => Act::RequestChanges(words.unwrap_or_default()),
            Self::Acknowledge => Act::Acknowledge,
            Self::Option(index) => Act::Choose(*index),
            Self::Done => Act::Confirm,
            Self::PassOn | Self::PassTo(_) => Act::PassOn(words.unwrap_or_default()),
            Self::Reply => Act::Answer(words.unwrap_or_default()),
        }
    }

    pub fn needs_words(&self) -> bool {
        matches!(self.act(None, None), Act::RequestChanges(_) | Act::Answer(_) | Act::PassOn(_))
    }

    pub fn approves(&self) -> bool {
        matches!(self, Self::Approve | Self::Grant)
    }

    /// Whether it stands on the card itself, rather than on a follow-up question.
    pub fn is_on_card(&self) -> bool {
        !matches!(self, Self::Write | Self::Reason(_) | Self::PassTo(_))
    }
}

impl<B: Body> Request<B> {
    /// What people can do to it now, each with its label, in the order in which they are shown.
    pub fn choices(&self) -> Vec<(Choice, String)> {
        let (grant, offers_grant) = (self.grant_label(), self.grant_offered().is_some());
        // An ordinary question with options is answered as quickly as it would be acknowledged.
        let takes_time = self.priority == Priority::Urgent || self.option_labels().is_empty();
        let is_unseen = self.state == State::Open && self.waits_for_people();
        let usual = match &self.kind {
            _ if !self.state.is_waiting() => return Vec::new(),
            Kind::Turn(..) => vec![(Choice::Stop, "Stop", true)],
            Kind::Escalation(_) if self.is_about_budget() => Vec::new(),
            Kind::Escalation(question) => vec![
                (Choice::Done, "Done", question.multiple),
                (Choice::Acknowledge, "Acknowledge", is_unseen && takes_time),
                (Choice::Reply, "Reply", true),
                (Choice::PassOn, "Pass on", self.waits_for_people()),
            ],
            Kind::Permission(approval) => vec![
                (Choice::Approve, "Allow", !approval.has_option_that(true)),
                (Choice::Grant, &grant, offers_grant),
                (Choice::Reject, "Deny", true),
            ],
            Kind::Plan(_) | Kind::Review(_) if self.waits_for_people() => vec![
                (Choice::Approve, "Approve", true),
                (Choice::Grant, &grant, offers_grant),
                (Choice::RequestChanges, "Request changes", true),
                (Choice::Reject, "Reject", true),
            ],
            _ => return Vec::new(),
        };
        let usual = usual.into_iter().filter_map(|(choice, label, applies)| applies.then(|| (choice, label.into())));
        let mut all: Vec<_> = (0..).map(Choice::Option).zip(self.option_labels()).chain(usual).collect();
        // What allows more comes after what allows less, and Deny stays last.
        all.sort_by_key(|(choice, _)| {
            (self.kind.is_permission() && *choice == Choice::Reject, self.also_allowed_by(choice).is_some())
        });
        all
    }

    /// What an option allows beside the call.
    pub fn also_allowed_by(&self, choice: &Choice) -> Option<&str> {
        let Choice::Option(index) = choice else { return None };
        self.approval()?.options.get(*index)?.also.as_deref()
    }

    /// Those that this person may make. A card in a chat is for all its readers, so there a tap is checked instead.
    pub fn choices_for(&self, actor: &Actor, authority: &Authority) -> Vec<(Choice, String)> {
        let has_voted = matches!(actor, Actor::Person { name, .. } if self.has_vote_of(name, authority));
        let mut choices = self.choices();
        choices.retain(|(choice, _)| {
            self.permits(actor, &choice.act(None, None), authority).is_ok()
                && (*choice != Choice::PassOn || authority.members.len() > 1)
                && !(has_voted && self.is_approved_by(choice))
        });
        choices
    }

    pub fn is_approved_by(&self, choice: &Choice) -> bool {
        choice.approves() || matches!(self.option_chosen(&choice.act(None, None)), Some((_, Act::Approve { .. })))
    }
}

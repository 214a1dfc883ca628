//! The commands that people can give in a chat. The platforms' menus and the help are made from this.

use strum::{Display, EnumString, IntoEnumIterator};

#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, strum::EnumIter)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum CommandName {
    Pending,
    Status,
    Tasks,
    Task,
    Done,
    OnCall,
    Away,
    TestPage,
    Agents,
    Sessions,
    Grants,
    Ask,
    New,
    Diff,
    Tell,
    Stop,
    Pause,
    Resume,
    Quiet,
    Link,
    Login,
    Checkin,
    Usage,
    Remember,
    Forget,
    Mute,
    WhoAmI,
    Help,
    /// An app sends it when someone opens the bot's chat, with the code if they followed a link.
    Start,
}

impl CommandName {
    pub fn menu() -> impl Iterator<Item = Self> {
        Self::iter().filter(|name| *name != Self::Start)
    }

    /// What it does, and what may follow it.
    pub fn description(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Pending => ("What waits for an answer", None),
            Self::Status => ("How the team and the bridge are doing", None),
            Self::Tasks => ("The team's open tasks", None),
            Self::Task => ("Add a task", Some("What is to be done, and perhaps when it is due")),
            Self::Done => ("Finish a task", Some("Its id, and perhaps the result")),
            Self::OnCall => (
                "Who is on call, or have someone stand in",
                Some("A person and when, like ben 2d or ben 2027-01-18 to 2027-01-20, or off"),
            ),
            Self::Away => {
                ("Don't call me for a while", Some("When, like 3d, until Friday or 2027-01-18 to 2027-01-25, or off"))
            }
            Self::TestPage => ("Page me, to see that it gets through", None),
            Self::Agents => ("Who is doing what", None),
            Self::Sessions => ("What the sessions at desks are doing", None),
            Self::Grants => ("What is allowed without asking, to revoke it", None),
            Self::Ask => ("Start a conversation with an agent", Some("The agent or session, then what to ask")),
            Self::New => ("Start an agent in a folder", Some("The folder, then what to do there")),
            Self::Diff => ("What an agent has changed", Some("The agent or session, if not the latest")),
            Self::Tell => ("Leave a message in an agent's inbox", Some("The agent, then what to say")),
            Self::Stop => ("End an agent's work at once", Some("An agent, a session, or all")),
            Self::Pause => ("Start no new work", Some("Why")),
            Self::Resume => ("Go on after a pause", Some("The team, if you have several")),
            Self::Quiet => (
                "Only urgent things ring for a while: the team, or in a direct chat you",
                Some("How long, like 2h, or off"),
            ),
            Self::Link => ("Use a code from crewline link", Some("The code")),
            Self::Login => ("Sign in to the web inbox", None),
            Self::Checkin => ("Run a check-in now", Some("Its name, and force to pass quiet hours")),
            Self::Usage => ("Launches and dollars, today and this month", None),
            Self::Remember => ("Tell an agent something for every check-in", Some("The agent, then the instruction")),
            Self::Forget => ("End a standing instruction", Some("The agent")),
            Self::Mute => {
                ("Leave an agent or a check-in out for a while", Some("Its name and how long, like car 3d, or off"))
            }
            Self::WhoAmI => ("Who the bridge takes you for", None),
            Self::Help | Self::Start => ("What this bot does", None),
        }
    }
}

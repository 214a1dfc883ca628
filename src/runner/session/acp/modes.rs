//! An ACP agent's modes: the one to put it in, and whether it then asks before it acts.

use agent_client_protocol_schema::v1::{
    SessionConfigId, SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOptions,
    SessionModeState,
};

use crate::domain::listed;
use crate::runner::Failure;

/// The modes in which the known agents ask before they act, the strictest first.
const ASKING: [&str; 4] = ["read-only", "default", "approve", "ask"];
/// The modes in which they only read and talk.
const PASSIVE: [&str; 2] = ["plan", "chat"];
/// In Cursor's `ask` it may do nothing at all, so only `agent` lets it work.
const CURSOR: [&str; 3] = ["agent", "plan", "ask"];

const USUAL_OPTION: &str = "mode";

#[derive(Default)]
pub(super) struct Modes {
    /// The config option that holds the mode. Without one, it is set with `session/set_mode`.
    pub option: Option<SessionConfigId>,
    /// Each id, with its name.
    offered: Vec<(String, String)>,
    pub current: Option<String>,
}

impl Modes {
    /// An agent may have several things that it calls a mode. The likeliest comes first, and the protocol is replacing
    /// `modes` with config options.
    pub fn of(modes: Option<SessionModeState>, options: &[SessionConfigOption]) -> Self {
        let listed = modes.map(|state| Self {
            option: None,
            offered: state.available_modes.into_iter().map(|mode| (mode.id.to_string(), mode.name)).collect(),
            current: Some(state.current_mode_id.to_string()),
        });
        let among = |is_it: fn(&SessionConfigOption) -> bool| {
            options.iter().filter(move |it| is_it(it)).filter_map(Self::in_option)
        };
        // A list of modes may leave out the one that asks, which a config option then has.
        let (listed, lacking): (Vec<_>, Vec<_>) = listed.into_iter().partition(|modes| modes.usual().is_some());
        let mut found = among(|option| &*option.id.0 == USUAL_OPTION)
            .chain(listed)
            .chain(among(|option| option.category == Some(SessionConfigOptionCategory::Mode)))
            .chain(lacking)
            .chain(among(|option| option.category.is_none() && option.id.0.to_lowercase().ends_with("mode")));
        found.next().unwrap_or_default()
    }

    fn in_option(option: &SessionConfigOption) -> Option<Self> {
        let SessionConfigKind::Select(select) = &option.kind else { return None };
        let values: Vec<_> = match &select.options {
            SessionConfigSelectOptions::Ungrouped(values) => values.iter().collect(),
            SessionConfigSelectOptions::Grouped(groups) => groups.iter().flat_map(|group| &group.options).collect(),
            _ => Vec::new(),
        };
        let offered = values.iter().map(|value| (value.value.to_string(), value.name.clone())).collect();
        Some(Self { option: Some(option.id.clone()), offered, current: Some(select.current_value.to_string()) })
    }

    /// Takes in the config options as they are now.
    pub fn follow(&mut self, options: &[SessionConfigOption]) {
        let own = self.option.as_ref().map_or(USUAL_OPTION, |id| &id.0);
        if let Some(now) = options.iter().find(|option| &*option.id.0 == own).and_then(Self::in_option) {
            *self = now;
        }
    }

    fn find(&self, wanted: &str) -> Option<&str> {
        let by_id = self.offered.iter().find(|(id, _)| id.eq_ignore_ascii_case(wanted));
        by_id.or(self.offered.iter().find(|(_, name)| name.eq_ignore_ascii_case(wanted))).map(|(id, _)| id.as_str())
    }

    fn with_id(&self, wanted: &str) -> Option<&str> {
        self.offered.iter().map(|(id, _)| id.as_str()).find(|id| *id == wanted)
    }

    fn usual(&self) -> Option<&str> {
        let is_cursor = CURSOR.iter().all(|mode| self.with_id(mode).is_some());
        ASKING
            .into_iter()
            .map(|mode| if mode == "ask" && is_cursor { "agent" } else { mode })
            .find_map(|it| self.with_id(it))
    }

    /// The mode to switch to, if it isn't in it yet. `wanted` is the launch key.
    pub fn to_set(&self, wanted: Option<&str>) -> Result<Option<String>, Failure> {
        let unknown = |wanted| {
            let ids: Vec<_> = self.offered.iter().map(|(id, _)| id).collect();
            let offered = if ids.is_empty() { "none".into() } else { listed(ids) };
            Failure::reported(&format!("it has no mode `{wanted}`. It offers {offered}"))
        };
        let named = wanted.map(|wanted| self.find(wanted.trim()).ok_or_else(|| unknown(wanted))).transpose()?;
        Ok(named.or(self.usual()).filter(|mode| Some(*mode) != self.current.as_deref()).map(Into::into))
    }

    /// What people must be told, unless it is known to ask first.
    pub fn warning(&self) -> Option<String> {
        let cause = match self.current.as_deref() {
            Some(mode) if ASKING.contains(&mode) || PASSIVE.contains(&mode) => return None,
            Some(mode) => format!("It is in its mode {mode:?}"),
            None => "It has no mode that makes it ask".into(),
        };
        Some(format!("⚠️ This agent may act without asking. {cause}, so its own settings decide what you are asked."))
    }
}

//! What a token may do. None decides a request that is addressed to people.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{AgentName, Refusal, RequestId, TeamName, TokenId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "scope", rename_all = "snake_case")]
pub enum Access {
    /// Speaks as any agent, and manages the bridge.
    Admin,
    /// Speaks as any agent.
    Agents,
    /// Speaks as any agent of one team.
    Team { team: TeamName },
    /// Speaks as one agent.
    Agent { team: TeamName, agent: AgentName },
}

impl Access {
    pub fn covers(&self, wanted: &TeamName) -> bool {
        match self {
            Access::Admin | Access::Agents => true,
            Access::Team { team } | Access::Agent { team, .. } => team == wanted,
        }
    }

    pub fn require_team(&self, team: &TeamName) -> Result<(), Refusal> {
        self.covers(team).then_some(()).ok_or_else(|| Refusal::Forbidden("This token is for another team.".into()))
    }

    pub fn require_admin(&self) -> Result<(), Refusal> {
        let detail = "This takes the admin token: admin.token in the bridge's state folder.";
        (*self == Access::Admin).then_some(()).ok_or_else(|| Refusal::Forbidden(detail.into()))
    }

    /// The same for tokens that may do the same.
    pub fn scope_key(&self) -> String {
        match self {
            Access::Admin => "admin".into(),
            Access::Agents => "agents".into(),
            Access::Team { team } => format!("team/{}", team.key()),
            Access::Agent { team, agent } => format!("agent/{}/{}", team.key(), agent.key()),
        }
    }

    /// The one agent that it speaks for, if it is that narrow.
    pub fn agent(&self) -> Option<&AgentName> {
        if let Access::Agent { agent, .. } = self { Some(agent) } else { None }
    }
}

/// What is stored of a token, beside its hash.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Grant)]
pub struct Bearer {
    pub id: TokenId,
    #[serde(flatten)]
    pub access: Access,
    pub label: String,
    pub created_at: DateTime<Utc>,
    /// The request that the agent was launched for. The token ends with that launch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<RequestId>,
    #[serde(default)]
    pub revoked: bool,
}

/// A new secret. `secrets` recognises this shape.
pub fn new_token() -> String {
    format!("crew_{}", hex::encode(rand::random::<[u8; 24]>()))
}

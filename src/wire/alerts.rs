//! What Alertmanager and Grafana post to a webhook. Fields that are not named here are ignored.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{RequestId, State};

pub type Labels = Option<BTreeMap<String, String>>;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlertGroup {
    /// All of the group's alerts, but for those that are counted in `truncatedAlerts`.
    pub alerts: Vec<Alert>,
    pub status: Option<AlertStatus>,
    pub receiver: Option<String>,
    pub group_key: Option<String>,
    #[schema(value_type = Option<Object>)]
    pub group_labels: Labels,
    pub truncated_alerts: Option<u32>,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct Alert {
    pub status: AlertStatus,
    #[schema(value_type = Option<Object>)]
    pub labels: Labels,
    #[schema(value_type = Option<Object>)]
    pub annotations: Labels,
    #[serde(rename = "generatorURL")]
    pub generator_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertStatus {
    Firing,
    Resolved,
}

/// The group's escalation. A group that resolves without ever having fired has none.
#[derive(Debug, Serialize, ToSchema)]
pub struct AlertsTaken {
    pub id: Option<RequestId>,
    pub state: Option<State>,
}

//! What each tool does. Most pass their arguments to one route.

use std::time::Duration;

use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use super::catalog::Tool;
use super::{Tools, results};
use crate::client::{Client, Error, Progress, Result};
use crate::consent::unless_refused;
use crate::domain::{AgentName, MailId, RequestId, TaskId, TeamName, listed};
use crate::json;
use crate::wire::{Action, MessageView, RequestView, TaskPage};

/// Some clients give up on a call after 60 seconds.
const LONGEST_CALL: Duration = Duration::from_secs(49);
const LONGEST_WAIT: Duration = Duration::from_secs(45);
/// A model's context is small, and the rest keeps.
const MAIL_AT_ONCE: usize = 20;
const TASKS_AT_ONCE: usize = 30;

/// One call of a tool.
pub(super) struct Invocation<'a> {
    tools: &'a Tools,
    client: &'a Client,
    /// Those that are left go to the API as they are.
    pub arguments: JsonObject,
    started: Instant,
}

/// An error is in words for the model.
pub(super) async fn call(tools: &Tools, tool: Tool, arguments: JsonObject) -> std::result::Result<Value, String> {
    let call = Invocation::new(tools, arguments);
    tool.check(&call.arguments)?;
    let caution = match tool {
        Tool::SubmitPlan | Tool::AskHuman | Tool::WaitForRequest => " Nothing is approved. It is safe to call again.",
        _ => "",
    };
    match timeout(LONGEST_CALL, call.run(tool)).await {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(error)) if error.is_callers() => Err(error.to_string()),
        Ok(Err(error)) => Err(format!("{error}{caution}")),
        Err(_) => Err(format!("The bridge did not answer in time, and may or may not have done this.{caution}")),
    }
}

fn with_message(message: &str, answer: Value) -> Value {
    let fields = answer.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value.clone()));
    [("message", message.into())].into_iter().chain(fields).collect()
}

impl<'a> Invocation<'a> {
    pub fn new(tools: &'a Tools, mut arguments: JsonObject) -> Self {
        // Some models fill in every optional argument, with nothing.
        arguments.retain(|name, value| !value.is_null() && value != "" && (name != "approvers" || *value != json!([])));
        Self { tools, client: &tools.client, arguments, started: Instant::now() }
    }

    async fn run(mut self, tool: Tool) -> Result<Value> {
        match tool {
            Tool::SubmitPlan => self.submit_and_wait("plans").await,
            Tool::AskHuman => self.submit_and_wait("escalations").await,
            Tool::TalkTo => self.submit_and_wait("calls").await,
            Tool::Handoff => Ok(results::of(&self.submit("handoffs").await?)),
            Tool::RequestReview => Ok(results::of(&self.submit("reviews").await?)),
            Tool::WaitForRequest => {
                let (id, until) = (self.required("id")?, self.deadline(LONGEST_WAIT)?);
                self.wait(self.client.request(&id).await?, until).await
            }
            Tool::ActOnRequest => {
                let (id, action): (RequestId, Action) = (self.required("id")?, self.required("action")?);
                if self.arguments.contains_key("files") {
                    self.upload(&self.client.request(&id).await?.team).await?;
                }
                let request: RequestView = self.post(&format!("/v1/requests/{id}/{action}")).await?;
                Ok(if action == Action::Revise { results::of(&request) } else { results::after_action(&request) })
            }
            Tool::Notify => {
                let notice = self.submit("notices").await?;
                Ok(with_message("People will be told. No answer will come.", notice))
            }
            Tool::SendMessage => Ok(json::to_value(&self.submit::<MessageView>("messages").await?)),
            Tool::ReadInbox => self.read_inbox().await,
            Tool::ListAgents => {
                let asker = Vec::from_iter(self.speaker()?.map(|name| ("for", name.to_string())));
                self.client.get(&self.path("agents").await?, &asker).await
            }
            Tool::AddTask => self.submit("tasks").await,
            Tool::ListTasks => self.list_tasks().await,
            Tool::ActOnTask => {
                let (id, action): (TaskId, String) = (self.required("id")?, self.required("action")?);
                self.post(&format!("/v1/tasks/{id}/{action}")).await
            }
            Tool::ClaimResource => self.claim().await,
            Tool::PermissionPrompt => Err(Error::Input("This tool is for Claude Code itself to call.".into())),
        }
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.arguments.shift_remove(name).map(serde_json::from_value).transpose();
        value.map_err(|error| Error::Input(format!("`{name}`: {error}.")))
    }

    pub fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.take(name)?.ok_or_else(|| Error::Input(format!("`{name}` is missing.")))
    }

    pub fn speaker(&mut self) -> Result<Option<AgentName>> {
        Ok(self.take("from")?.or_else(|| self.tools.agent.clone()))
    }

    fn named_speaker(&mut self) -> Result<AgentName> {
        self.speaker()?.ok_or_else(|| Error::Input("Call again with `from`: your name on the team.".into()))
    }

    pub async fn team(&mut self) -> Result<TeamName> {
        if let Some(team) = self.take("team")?.or_else(|| self.tools.team.clone()) {
            return Ok(team);
        }
        match self.client.teams().await?.as_slice() {
            [only] => Ok(only.clone()),
            teams => Err(Error::Input(format!("Call again with `team`. The teams are {}.", listed(teams)))),
        }
    }

    async fn path(&mut self, collection: &str) -> Result<String> {
        Ok(format!("/v1/teams/{}/{collection}", self.team().await?))
    }

    fn deadline(&mut self, default: Duration) -> Result<Instant> {
        let asked = self.take("wait")?.map(|seconds: f64| seconds.clamp(0.0, LONGEST_WAIT.as_secs_f64()));
        Ok(self.started + asked.map_or(default, Duration::from_secs_f64))
    }

    async fn post<T: DeserializeOwned>(&mut self, path: &str) -> Result<T> {
        let from = self.named_speaker()?;
        self.arguments.shift_remove("team");
        self.arguments.insert("from".into(), json!(from));
        self.client.post(path, &self.arguments).await
    }

    async fn submit<T: DeserializeOwned>(&mut self, collection: &str) -> Result<T> {
        let team = self.team().await?;
        self.upload(&team).await?;
        self.post(&format!("/v1/teams/{team}/{collection}")).await
    }

    /// Puts ids in the place of the paths in `files`.
    async fn upload(&mut self, team: &TeamName) -> Result<()> {
        let Some(folder) = self.tools.folder.as_deref() else { return Ok(()) };
        let Some(paths) = self.take::<Vec<std::path::PathBuf>>("files")? else { return Ok(()) };
        let paths: Vec<_> = paths.iter().map(|path| folder.join(path)).collect();
        self.arguments.insert("files".into(), json!(self.client.upload(team, &paths, Some(folder)).await?));
        Ok(())
    }

    async fn submit_and_wait(&mut self, collection: &str) -> Result<Value> {
        let until = self.deadline(LONGEST_WAIT)?;
        self.arguments.insert("join".into(), true.into());
        let request = self.submit(collection).await?;
        self.wait(request, until).await
    }

    async fn wait(&self, mut request: RequestView, until: Instant) -> Result<Value> {
        if request.state.is_waiting() {
            let id = request.id.clone();
            let outcome = self.client.outcome(&id, |progress| {
                if let Progress::Waiting(latest) | Progress::Commented(latest) = progress {
                    request = latest.clone();
                }
            });
            if let Ok(settled) = timeout_at(until, outcome).await {
                request = settled?;
            }
        }
        self.client.save_answers(&mut request).await;
        // Only an outcome that is marked as collected is told, so that no later call is handed the same approval.
        if !request.state.is_waiting() {
            // A token that can't speak as the author is only looking on.
            unless_refused(self.client.collect(&request).await)?;
        }
        Ok(results::of(&request))
    }

    async fn read_inbox(&mut self) -> Result<Value> {
        let (until, agent, team) = (self.deadline(Duration::ZERO)?, self.named_speaker()?, self.team().await?);
        if let Some(ids) = self.take::<Vec<MailId>>("ack")? {
            self.client.acknowledge(&team, &agent, ids).await?;
        }
        let mut items = self.client.inbox(&team, &agent).await?;
        if items.is_empty() && Instant::now() < until {
            items = timeout_at(until, self.client.next_mail(&team, &agent)).await.unwrap_or(Ok(Vec::new()))?;
        }
        let message = match items.len() {
            0 => "Your inbox is empty.",
            1..=MAIL_AT_ONCE => "Once you have dealt with these, pass their ids in `ack`.",
            _ => "There is more. Deal with these, then call again with their ids in `ack`.",
        };
        items.truncate(MAIL_AT_ONCE);
        self.client.save_enclosed(&mut items).await;
        Ok(json!({"message": message, "items": json::to_value(&items)}))
    }

    async fn list_tasks(&mut self) -> Result<Value> {
        if let Some(id) = self.take::<TaskId>("id")? {
            return self.client.get(&format!("/v1/tasks/{id}"), &[]).await;
        }
        let mut query = vec![("limit", TASKS_AT_ONCE.to_string()), ("brief", true.to_string())];
        query.extend(self.take("after")?.map(|place| ("after", place)));
        let page: TaskPage = self.client.get(&self.path("tasks").await?, &query).await?;
        let more = page.next.as_ref().map(|next| format!("There are more: call again with `after` \"{next}\"."));
        let cut =
            page.items.iter().any(|task| task.is_cut).then(|| "To read a task that `is_cut`, pass its `id`.".into());
        let message = more.into_iter().chain(cut).reduce(|one, other| format!("{one} {other}"));
        Ok(with_message(message.as_deref().unwrap_or("That is all."), json::to_value(&page)))
    }

    async fn claim(&mut self) -> Result<Value> {
        let release = self.take("release")?.unwrap_or(false);
        // Claiming again is how its holder learns a claim's id.
        let claim: Value = self.submit("claims").await?;
        let Some(id) = claim["id"].as_str().filter(|_| release) else { return Ok(claim) };
        self.arguments.retain(|name, _| name == "from");
        Ok(with_message("Released.", self.post(&format!("/v1/claims/{id}/release")).await?))
    }
}

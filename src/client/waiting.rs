//! Waits that last as long as it takes, through restarts of the bridge. To stop one, drop it.

use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, sleep_until};

use super::{ApiRequest, Client, Error, Query, Result, pause_after};
use crate::domain::{AgentName, Mail, MailId, RequestId, TeamName};
use crate::wire::{Acknowledgement, Action, ActionBody, Count, Items, RequestView};

/// Only an outcome ends a poll early, so the first ones are short: that is when a delivery fails.
const FIRST_POLL: Duration = Duration::from_secs(1);
/// Below the idle limits of common proxies.
const LONGEST_POLL: Duration = Duration::from_secs(25);
/// A bridge that is shutting down answers polls at once.
const BETWEEN_POLLS: Duration = Duration::from_millis(100);

/// What is learned on the way to an outcome.
pub enum Progress<'a> {
    Waiting(&'a RequestView),
    /// It still waits, and has a new comment.
    Commented(&'a RequestView),
    /// The bridge is away, and is being tried again.
    Outage(&'a Error),
}

impl Client {
    /// Repeats a GET that takes `wait` until its answer is `enough`.
    pub async fn poll<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &Query<'_>,
        mut enough: impl FnMut(std::result::Result<&T, &Error>) -> bool,
    ) -> Result<T> {
        let (mut wait, mut failures) = (FIRST_POLL, 0);
        loop {
            let started = Instant::now();
            let answer = self.attempt(&ApiRequest::get(path, query, Some(wait))).await;
            if answer.as_ref().is_err_and(|error| !error.is_transient()) || enough(answer.as_ref()) {
                return answer;
            }
            if answer.is_ok() {
                (wait, failures) = ((2 * wait).min(LONGEST_POLL), 0);
                sleep_until(started + BETWEEN_POLLS).await;
            } else {
                sleep(pause_after(failures)).await;
                (wait, failures) = (FIRST_POLL, failures.saturating_add(1));
            }
        }
    }

    /// Like [`Client::post`], but never gives up on a bridge that is away.
    pub async fn insist<T: DeserializeOwned>(&self, path: &str, body: &impl serde::Serialize) -> Result<T> {
        let (call, mut failures) = (ApiRequest::post(path, body)?, 0);
        loop {
            match self.attempt(&call).await {
                Err(error) if error.is_transient() => sleep(pause_after(failures)).await,
                result => return result,
            }
            failures = failures.saturating_add(1);
        }
    }

    /// The request, once it has an outcome. The files that people sent with it, or on the way, are saved.
    pub async fn outcome(&self, id: &RequestId, mut observe: impl FnMut(Progress<'_>)) -> Result<RequestView> {
        let last_comment = |request: &RequestView| request.comments.last().map_or(0, |comment| comment.seq);
        let (path, mut seen) = (format!("/v1/requests/{id}"), 0);
        loop {
            let has_news = |answer: std::result::Result<&RequestView, &Error>| {
                match answer {
                    Ok(request) if !request.state.is_waiting() || last_comment(request) > seen => return true,
                    Ok(request) => observe(Progress::Waiting(request)),
                    Err(error) => observe(Progress::Outage(error)),
                }
                false
            };
            let mut request = self.poll(&path, &[("comments_after", seen.to_string())], has_news).await?;
            self.save_answers(&mut request).await;
            if !request.state.is_waiting() {
                return Ok(request);
            }
            seen = last_comment(&request);
            observe(Progress::Commented(&request));
        }
    }

    /// Tells the bridge that the author has its outcome.
    pub async fn collect(&self, request: &RequestView) -> Result<()> {
        self.act(&request.id, Action::Collect, &ActionBody::new(request.from.clone(), None)).await.map(drop)
    }

    /// Withdraws a request as its author. If a decision came first, that is what the returned request shows.
    pub async fn withdraw(&self, request: &RequestView, reason: &str) -> Result<RequestView> {
        let body = ActionBody::new(request.from.clone(), Some(reason.into()));
        match self.act(&request.id, Action::Withdraw, &body).await {
            Err(error) if error.is_conflict() => {
                let mut decided = self.request(&request.id).await?;
                self.save_answers(&mut decided).await;
                Ok(decided)
            }
            result => result,
        }
    }

    /// What is in the inbox now, oldest first.
    pub async fn inbox(&self, team: &TeamName, agent: &AgentName) -> Result<Vec<Mail>> {
        Ok(self.get::<Items<Mail>>(&inbox_path(team, agent), &[]).await?.items)
    }

    /// What is in the inbox, once there is anything.
    pub async fn next_mail(&self, team: &TeamName, agent: &AgentName) -> Result<Vec<Mail>> {
        self.next_items(&inbox_path(team, agent)).await
    }

    /// The list at `path`, once it holds anything.
    pub async fn next_items<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.poll::<Items<T>>(path, &[], |answer| answer.is_ok_and(|list| !list.items.is_empty())).await?.items)
    }

    pub async fn save_enclosed(&self, mail: &mut [Mail]) {
        self.save(mail.iter_mut().flat_map(|mail| &mut mail.files).collect()).await;
    }

    /// Takes mail out of the inbox, and returns how much of it was still there.
    pub async fn acknowledge(&self, team: &TeamName, agent: &AgentName, ids: Vec<MailId>) -> Result<Count> {
        self.post(&format!("{}/ack", inbox_path(team, agent)), &Acknowledgement { ids }).await
    }
}

fn inbox_path(team: &TeamName, agent: &AgentName) -> String {
    format!("/v1/teams/{team}/agents/{agent}/inbox")
}

//! Posts outcomes to their `callback_url`. Each receiver has a queue of its own, so a slow one holds up no other.

mod signer;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, StatusCode};
use tokio::task::JoinSet;

pub use self::signer::{BadSecret, Signer};
use crate::domain::{Callback, Time};
use crate::engine::requests::callbacks;
use crate::engine::requests::callbacks::CallbackError::{self, Final, Passing};
use crate::engine::{DATABASE_RETRY, Duty, Engine};
use crate::platforms::root_cause;
use crate::store::{self, Topic};

const TIMEOUT: Duration = Duration::from_secs(20);
/// For each origin.
const MOST_AT_ONCE: usize = 32;

struct Sender {
    engine: Engine,
    signer: Arc<Signer>,
    /// Made on first use, since most bridges never need one.
    client: Option<Client>,
    /// Each ends with its callback's id, and with a result unless it panicked.
    tries: JoinSet<(String, Option<Result<(), CallbackError>>)>,
    /// The origin of each callback that is being tried, by its id.
    under_way: HashMap<String, String>,
}

pub async fn run(engine: Engine, signer: Arc<Signer>) {
    let Some(signer) = engine.persist(|| signer.shared(&engine)).await else { return };
    let mut changes = engine.store.wakeups.watch(Topic::Callbacks);
    let mut sender =
        Sender { engine, signer: Arc::new(signer), client: None, tries: JoinSet::new(), under_way: HashMap::new() };
    loop {
        match sender.start_due().await {
            Ok(next) => tokio::select! {
                () = changes.changed() => {}
                () = sender.engine.clock.sleep_until_any(next) => {}
                Some(Ok((id, result))) = sender.tries.join_next() => sender.finish(&id, result).await,
            },
            Err(error) => {
                tracing::warn!(%error, "callbacks are held up");
                tokio::time::sleep(DATABASE_RETRY).await;
            }
        }
    }
}

impl Sender {
    /// Returns when to look again.
    async fn start_due(&mut self) -> anyhow::Result<Option<Time>> {
        let origins = store::callbacks::origins(&mut *self.engine.store.read().await?).await?;
        let mut next = Vec::new();
        for (origin, due) in origins {
            let room = MOST_AT_ONCE.saturating_sub(self.under_way.values().filter(|other| **other == origin).count());
            next.extend((room > 0).then_some(due));
            if room == 0 || due > self.engine.clock.now() {
                continue;
            }
            let client = match &self.client {
                Some(client) => client.clone(),
                None => self
                    .client
                    .insert(Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT).build()?)
                    .clone(),
            };
            for callback in self.engine.operate(async |op| callbacks::claim(op, &origin, room).await).await? {
                if self.under_way.insert(callback.id.clone(), origin.clone()).is_none() {
                    let (engine, id) = (self.engine.clone(), callback.id.clone());
                    let once = try_once(engine.clone(), client.clone(), self.signer.clone(), callback);
                    self.tries.spawn(async move { (id, engine.contain(Duty::Callbacks, Box::pin(once)).await) });
                }
            }
        }
        Ok(next.into_iter().min())
    }

    /// The try doesn't record itself, or it could be claimed again, and passed over, while it still counts as under way.
    async fn finish(&mut self, id: &str, result: Option<Result<(), CallbackError>>) {
        self.under_way.remove(id);
        let (Some(result), engine) = (result, &self.engine) else { return };
        engine.persist(|| engine.operate(async |op| callbacks::tried(op, id, result.as_ref().copied()).await)).await;
    }
}

#[tracing::instrument(name = "callback", skip_all, fields(request = %callback.request))]
async fn try_once(
    engine: Engine,
    client: Client,
    signer: Arc<Signer>,
    callback: Callback,
) -> Result<(), CallbackError> {
    let Callback { id, url, body, .. } = callback;
    let timestamp = engine.clock.now().timestamp();
    let request = client
        .post(url.expose().clone())
        .header("content-type", "application/json")
        .header("user-agent", concat!("crewline/", env!("CARGO_PKG_VERSION")))
        .header("webhook-id", &id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", signer.sign(&id, timestamp, &body));
    match request.body(body).send().await.map(|response| response.status()) {
        Ok(status) if status.is_success() => Ok(()),
        Ok(status @ StatusCode::GONE) => Err(Final(format!("it answered {status}"))),
        Ok(status) if status.is_redirection() => {
            Err(Passing(format!("it answered {status}, and no redirect is followed")))
        }
        Ok(status) => Err(Passing(format!("it answered {status}"))),
        Err(error) if error.is_timeout() => Err(Passing(format!("it did not answer within {}s", TIMEOUT.as_secs()))),
        Err(error) => Err(Passing(format!("it can't be reached ({})", root_cause(&error.without_url())))),
    }
}

//! Tells a watcher that people can be reached, for as long as they can. Every replica does, so any healthy one counts.

use std::time::Duration;

use crate::config::{Config, Heartbeat, Watcher};
use crate::domain::{Time, later, sha256, stamp};
use crate::engine::Engine;
use crate::engine::upkeep::liveness::{self, Vitals};
use crate::pagers::{Service, ntfy};
use crate::platforms::network::{self, CALL_TIMEOUT};
use crate::platforms::{Fault, Settings};

/// After a beat that was left out or has failed, as while the platforms connect at the start.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(10);

pub async fn run(engine: Engine) {
    let (mut configs, mut vitals) = (engine.configs.subscribe(), Vitals::default());
    let (mut config, mut next_beat) = (configs.borrow_and_update().clone(), engine.clock.now());
    loop {
        let now = engine.clock.now();
        // The clock may have been set back.
        next_beat = next_beat.min(later(now, config.server.heartbeat.as_ref().map_or(Duration::ZERO, |it| it.every)));
        let mut next_look = later(now, liveness::note_every(&config));
        if let Some(heartbeat) = &config.server.heartbeat {
            let mut problem =
                vitals.obstacle(&engine).await.map(|obstacle| format!("it is held back, since {obstacle}"));
            if problem.is_none() && next_beat <= now {
                match beat(&engine, &config, heartbeat, now).await {
                    Ok(next) => next_beat = next,
                    Err(fault) => problem = Some(fault.to_string()),
                }
            }
            next_look = next_look.min(if next_beat > now { next_beat } else { later(now, LOOK_AGAIN_AFTER) });
            engine.health.set_heartbeat_problem(problem);
        }
        liveness::note_alive(&engine).await;
        tokio::select! {
            () = engine.clock.sleep_until(next_look) => {}
            () = engine.clock.sleep(liveness::note_every(&config)) => {}
            _ = configs.changed() => {
                let old = std::mem::replace(&mut config, configs.borrow_and_update().clone());
                call_off(&engine, &old, &config).await;
                engine.health.set_heartbeat_problem(None);
                next_beat = engine.clock.now();
            }
        }
    }
}

/// Returns when the next is due.
async fn beat(
    engine: &Engine,
    config: &Config,
    Heartbeat { watcher, every }: &Heartbeat,
    now: Time,
) -> Result<Time, Fault> {
    let Watcher::Ntfy(topic) = watcher else { return ping(watcher.secret()).await.map(|()| later(now, *every)) };
    // The service counts messages by the day, so neither a replica nor a restart sends one of its own.
    let key = sha256(format!("{}/{every:?}", watcher.secret()));
    let last = liveness::last_beat(engine, &key).await.filter(|last| *last <= now);
    if let Some(next) = last.map(|last| later(last, *every)).filter(|next| *next > now) {
        return Ok(next);
    }
    let zone = config.teams.values().next().map_or(chrono_tz::UTC, |team| team.zone);
    let delay = (*every * 3 / 2).max(ntfy::SHORTEST_DELAY);
    let text = format!(
        "It was last well on {}, and gave no sign by {}. Nothing urgent may be reaching anyone.",
        stamp(now, zone),
        stamp(later(now, delay), zone)
    );
    ntfy::put_off(&config.pager_client(Service::Ntfy)?, topic, "🚨 The crewline bridge is down", &text, delay).await?;
    liveness::note_beat(engine, &key, now).await;
    Ok(later(now, *every))
}

async fn ping(url: &str) -> Result<(), Fault> {
    const NAME: &str = "the watcher";
    let settings = Settings { tokens: Vec::new(), api_url: None, proxy: None };
    let client = network::client(NAME, &settings).map_err(|error| Fault::Refused(error.to_string()))?;
    let answer = client.get(url).timeout(CALL_TIMEOUT).send().await;
    match answer.map_err(|error| network::unanswered(NAME, error))?.status() {
        status if status.is_success() => Ok(()),
        status => Err(Fault::Refused(format!("{NAME} answered {status}. Check the heartbeat's `url`"))),
    }
}

/// A page that nobody puts off any more would wake someone for nothing.
async fn call_off(engine: &Engine, old: &Config, new: &Config) {
    let secret = new.server.heartbeat.as_ref().map(|heartbeat| heartbeat.watcher.secret());
    if let Some(Heartbeat { watcher: watcher @ Watcher::Ntfy(topic), .. }) = &old.server.heartbeat
        && secret != Some(watcher.secret())
    {
        liveness::note_beat(engine, "", engine.clock.now()).await;
        if let Err(fault) = async { ntfy::call_off(&old.pager_client(Service::Ntfy)?, topic).await }.await {
            tracing::warn!("the page that says that the bridge is down could not be called off: {fault}");
        }
    }
}

//! Tells a watcher that people can be reached, for as long as they can. Every replica does, so any healthy one counts.

use std::time::Duration;

use crate::config::{Config, Heartbeat, Watcher};
use crate::domain::{later, stamp};
use crate::engine::Engine;
use crate::engine::upkeep::liveness::{self, Vitals};
use crate::pagers::{Service, ntfy};
use crate::platforms::network::{self, CALL_TIMEOUT};
use crate::platforms::{Fault, Settings};

/// After a beat that was left out or has failed, as while the platforms connect at the start.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(10);

pub async fn run(engine: Engine) {
    let (mut configs, mut vitals) = (engine.configs.subscribe(), Vitals::default());
    let (mut config, mut next_beat) = (configs.borrow_and_update().clone(), engine.clock.uptime());
    loop {
        let now = engine.clock.uptime();
        let mut next_look = now + liveness::note_every(&config);
        if let Some(heartbeat) = &config.server.heartbeat {
            let obstacle = vitals.obstacle(&engine).await;
            let problem = match obstacle {
                Some(obstacle) => Some(format!("it is held back, since {obstacle}")),
                None if next_beat > now => None,
                None => beat(&engine, &config, heartbeat).await.err().map(|fault| fault.to_string()),
            };
            if problem.is_none() && next_beat <= now {
                next_beat = now + heartbeat.every;
            }
            next_look = next_look.min(if next_beat > now { next_beat } else { now + LOOK_AGAIN_AFTER });
            engine.health.set_heartbeat_problem(problem);
        }
        liveness::note_alive(&engine).await;
        tokio::select! {
            () = engine.clock.sleep_until(next_look) => {}
            _ = configs.changed() => {
                let old = std::mem::replace(&mut config, configs.borrow_and_update().clone());
                call_off(&old, &config).await;
                engine.health.set_heartbeat_problem(None);
                next_beat = engine.clock.uptime();
            }
        }
    }
}

async fn beat(engine: &Engine, config: &Config, Heartbeat { watcher, every }: &Heartbeat) -> Result<(), Fault> {
    let Watcher::Ntfy(topic) = watcher else { return ping(watcher.secret()).await };
    // The service counts messages by the day, so replicas don't each send their own.
    if engine.store.is_shared() && liveness::has_beaten_within(engine, *every * 9 / 10).await {
        return Ok(());
    }
    let (now, zone) = (engine.clock.now(), config.teams.values().next().map_or(chrono_tz::UTC, |team| team.zone));
    let delay = (*every * 3 / 2).max(ntfy::SHORTEST_DELAY);
    let text = format!(
        "It was last well on {}, and gave no sign by {}. Nothing urgent may be reaching anyone.",
        stamp(now, zone),
        stamp(later(now, delay), zone)
    );
    ntfy::put_off(&config.pager_client(Service::Ntfy)?, topic, "🚨 The crewline bridge is down", &text, delay).await?;
    liveness::note_beat(engine).await;
    Ok(())
}

async fn ping(url: &str) -> Result<(), Fault> {
    const NAME: &str = "the watcher";
    let settings = Settings { tokens: Vec::new(), api_url: None, proxy: None };
    let client = network::client(NAME, &settings).map_err(|error| Fault::Refused(error.to_string()))?;
    let answer = client.get(url).timeout(CALL_TIMEOUT).send().await;
    match answer
        .map_err(|error| {
            Fault::Transient(format!("{NAME} can't be reached ({})", network::root_cause(&error.without_url())))
        })?
        .status()
    {
        status if status.is_success() => Ok(()),
        status => Err(Fault::Refused(format!("{NAME} answered {status}. Check the heartbeat's `url`"))),
    }
}

/// A page that nobody puts off any more would wake someone for nothing.
async fn call_off(old: &Config, new: &Config) {
    let secret = new.server.heartbeat.as_ref().map(|heartbeat| heartbeat.watcher.secret());
    if let Some(Heartbeat { watcher: watcher @ Watcher::Ntfy(topic), .. }) = &old.server.heartbeat
        && secret != Some(watcher.secret())
        && let Err(fault) = async { ntfy::call_off(&old.pager_client(Service::Ntfy)?, topic).await }.await
    {
        tracing::warn!("the page that says that the bridge is down could not be called off: {fault}");
    }
}

//! The path of every request: faults first, then the token, the rate limits and the platform's own rules.

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Request, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use serde_json::Value;

use super::asked::Asked;
use super::refusal::{Refusal, require};
use super::world::Core;
use super::{Call, Fault, Platform, Write, discord, slack, telegram};

pub fn router(core: Arc<Core>) -> Router {
    Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(core)
}

async fn answer(State(core): State<Arc<Core>>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let upgrade = WebSocketUpgrade::from_request_parts(&mut parts, &()).await.ok();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return hang_up() };
    let mut asked = match Asked::read(parts, body).await {
        Ok(asked) => asked,
        Err(error) => {
            core.change(|world| world.violations.push(format!("unreadable request: {error}")));
            return StatusCode::BAD_REQUEST.into_response();
        }
    };
    let (call, room) = match core.platform {
        _ if ["/file/", "/attachments/", "/files-pri/"].iter().any(|start| asked.path.starts_with(start)) => {
            (Call::Download, 0)
        }
        _ if upgrade.is_some() => (Call::Listen, 0),
        Platform::Telegram => telegram::classify(&asked),
        Platform::Discord => discord::classify(&asked),
        Platform::Slack => slack::classify(&asked),
    };
    lag().await;
    let (fault, era) =
        core.change(|world| (world.fault_for(call).or(world.lasting_fault_for(call, room, &asked)), world.faults.era));
    let server_error = || Refusal::new(500, 0, "Internal Server Error: restart");
    asked.in_doubt = matches!(fault, Some(Fault::LostReply | Fault::ErrorAfterAccepting));

    let result = match fault {
        Some(Fault::Disconnect) => return hang_up(),
        Some(Fault::Stall) => {
            let mut changes = core.changed.subscribe();
            while core.world().faults.era == era {
                changes.changed().await.ok();
            }
            return hang_up();
        }
        Some(Fault::ErrorPage(status)) => {
            let page = format!("<html><h1>{status}</h1>No route to {} {}</html>", asked.path, asked.authorization);
            return (StatusCode::from_u16(status).unwrap(), Html(page)).into_response();
        }
        Some(fault @ (Fault::RateLimit(wait) | Fault::GlobalRateLimit(wait))) => {
            let scope = matches!(fault, Fault::RateLimit(_)).then_some((call, room));
            core.change(|world| world.limits.hold(scope, world.clock.now() + wait));
            Err(Refusal::limited(wait, scope.is_none()))
        }
        Some(Fault::ServerError) => Err(server_error()),
        Some(Fault::SecondPoller) => Err(telegram::second_poller()),
        Some(Fault::MarkupRefusal) => Err(match core.platform {
            Platform::Telegram => telegram::bad("can't parse entities: Unclosed start tag at byte offset 0"),
            Platform::Discord => Refusal::new(400, 50035, "Invalid Form Body"),
            Platform::Slack => slack::error("invalid_blocks"),
        }),
        None | Some(Fault::LostReply | Fault::ErrorAfterAccepting | Fault::SlowReply(_)) => match upgrade {
            Some(_) if asked.in_doubt => return hang_up(),
            Some(upgrade) if core.platform == Platform::Slack => {
                return upgrade.on_upgrade(|socket| slack::converse(core, socket));
            }
            Some(upgrade) => return upgrade.on_upgrade(|socket| discord::converse(core, socket)),
            None if call == Call::Download => return download(&core, &asked),
            None => perform(&core, &asked, call, room).await,
        },
    };
    if let Some(refusal) = result.as_ref().err().filter(|refusal| refusal.violation) {
        let route = asked.path.replace(telegram::TOKEN, "");
        let violation = format!("{} {}: {} {route}", refusal.status, refusal.text, asked.verb);
        core.change(|world| world.violations.push(violation));
    }
    let result = match fault {
        Some(Fault::LostReply) => return hang_up(),
        Some(Fault::ErrorAfterAccepting) => Err(server_error()),
        Some(Fault::SlowReply(delay)) => {
            tokio::time::sleep(delay).await;
            result
        }
        _ => result,
    };
    lag().await;
    match core.platform {
        _ if result.as_ref().is_err_and(Refusal::is_dropped) => hang_up(),
        Platform::Telegram => telegram::respond(result),
        Platform::Discord => discord::respond(&core.world(), call, room, result),
        Platform::Slack => slack::respond(&core.world(), result),
    }
}

/// Holds up one call in three, to bring out the races that a busy machine would lose now and then.
async fn lag() {
    static LONGEST: LazyLock<Option<u64>> =
        LazyLock::new(|| std::env::var("CREWLINE_TEST_LAG_MS").ok().map(|text| text.parse().unwrap()));
    if let Some(longest) = *LONGEST
        && rand::random_ratio(1, 3)
    {
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..=longest))).await;
    }
}

/// Telegram's address holds the token. Discord's is on another host, which must not be sent the token.
fn download(core: &Core, asked: &Asked) -> Response {
    if asked.path.starts_with("/files-pri/moved/") {
        let target = Some(asked.text("to").to_owned()).filter(|to| !to.is_empty());
        return axum::response::Redirect::temporary(&target.unwrap_or(asked.path.replace("/moved", "")))
            .into_response();
    }
    let is_allowed = match core.platform {
        Platform::Telegram => asked.path.starts_with(&format!("/file/bot{}/", telegram::TOKEN)),
        Platform::Discord => asked.authorization.is_empty(),
        Platform::Slack if asked.authorization.ends_with(slack::TOKEN) => true,
        Platform::Slack => return Html("<h1>Sign in</h1>").into_response(),
    };
    match core.world().file(asked.path.rsplit('/').next().unwrap_or("")).filter(|_| is_allowed) {
        Some(content) => content.to_vec().into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn perform(core: &Core, asked: &Asked, call: Call, room: i64) -> Result<Value, Refusal> {
    {
        let world = &mut *core.world();
        let authorized = match core.platform {
            Platform::Telegram => telegram::has_token(asked) && !world.token_revoked,
            Platform::Discord => discord::is_open(asked) || discord::has_token(asked) && !world.token_revoked,
            Platform::Slack => slack::is_authorized(world, asked),
        };
        require(authorized, || Refusal::new(401, 0, "Unauthorized"))?;
        world.limits.admit(core.platform, call, room, world.clock.now())?;
    }
    if (core.platform, call) == (Platform::Telegram, Call::Listen) {
        return telegram::poll(core, asked).await;
    }
    core.change(|world| {
        let answer = match core.platform {
            Platform::Telegram => telegram::perform(world, asked)?,
            Platform::Discord => discord::perform(world, asked)?,
            Platform::Slack => slack::perform(world, asked)?,
        };
        if matches!(call, Call::Send | Call::Edit | Call::Delete | Call::OpenThread | Call::ChangeThread) {
            let parent = world.ledger.parents.get(&room).copied();
            world.writes.push(Write {
                call,
                room: parent.unwrap_or(room),
                arrived: asked.arrived,
                in_doubt: asked.in_doubt,
            });
        }
        Ok(answer)
    })
}

/// A body that fails makes the server drop the connection.
fn hang_up() -> Response {
    Body::from_stream(futures::stream::iter([Err::<Bytes, _>(io::Error::other("hung up"))])).into_response()
}

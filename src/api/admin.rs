//! Health, status and the management of the bridge.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::openapi::{self, Description};
use super::routes::{CREATED, OK};
use super::{Caller, JsonResponse, NoQuery, Result, Routes, Wait, Write, metrics};
use crate::clock::Clock;
use crate::domain::{Bearer, LinkId, Refusal, TokenId};
use crate::engine::Engine;
use crate::engine::access::{links, sessions, tokens};
use crate::engine::upkeep::{reload, status};
use crate::wire::{
    Empty, IssuedLink, IssuedToken, Items, LinkView, NewLink, NewSignIn, NewToken, Retried, Retry, SignIn, Status,
};

const READY: &str = "200 once the database and every platform work, else 503 with the causes";

pub fn routes(routes: Routes) -> Routes {
    routes
        .add(Description::public("/healthz", "200 while the process runs"), async || "ok\n")
        .add(Description::public("/readyz", READY), ready)
        .add(Description::public("/metrics", "Prometheus metrics"), metrics::scrape)
        .add(Description::public("/openapi.json", "This document"), describe)
        .get("/v1/status", "How the bridge is doing", read_status)
        .post("/v1/retry", OK, "Queue again what could not be delivered", retry)
        .post("/v1/reload", OK, "Read the config file again, on every replica (admin)", reload_config)
        .post("/v1/logins", CREATED, "Give a person a link to the web inbox (admin)", create_login)
        .post("/v1/links", CREATED, "Make a one-time code that links a chat or a person (admin)", create_link)
        .get("/v1/links/{id}", "Wait for a code to be used (admin)", read_link)
        .get("/v1/tokens", "List tokens (admin)", list_tokens)
        .post("/v1/tokens", CREATED, "Make a token for one team or agent (admin)", create_token)
        .post("/v1/tokens/{id}/revoke", OK, "Revoke a token (admin)", revoke_token)
}

async fn ready(State(engine): State<Engine>) -> Response {
    let readiness = status::readiness(&engine).await;
    (if readiness.ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(readiness)).into_response()
}

async fn describe() -> Response {
    Json(openapi::document(&super::routes().descriptions)).into_response()
}

async fn read_status(caller: Caller, (): (), _: NoQuery) -> Result<JsonResponse<Status>> {
    Ok(JsonResponse::of(&status::status(&caller.engine, &caller.bearer.access).await?))
}

async fn retry((): (), write: Write<Retry>) -> Result<JsonResponse<Retried>> {
    write
        .run(async |op, bearer, input| {
            if input.drop {
                bearer.access.require_admin()?;
            }
            status::retry(op, |team| bearer.access.covers(team), input, None).await
        })
        .await
}

async fn reload_config((): (), write: Write<Empty>) -> Result<JsonResponse<Empty>> {
    write.caller.bearer.access.require_admin()?;
    reload::here(&write.caller.engine).await?;
    reload::on_other_replicas(&write.caller.engine).await?;
    Ok(JsonResponse::of(&Empty {}))
}

async fn create_login((): (), write: Write<NewSignIn>) -> Result<JsonResponse<SignIn>> {
    write.caller.bearer.access.require_admin()?;
    let url = sessions::inbox_url(&write.caller.engine);
    write.without_receipt().run(async move |op, _, input| sessions::ask_as_admin(op, &url, &input.person).await).await
}

async fn list_tokens(caller: Caller, (): (), _: NoQuery) -> Result<JsonResponse<Items<Bearer>>> {
    caller.bearer.access.require_admin()?;
    Ok(JsonResponse::of(&Items { items: tokens::list(&caller.engine).await? }))
}

async fn create_token((): (), write: Write<NewToken>) -> Result<JsonResponse<IssuedToken>> {
    write.caller.bearer.access.require_admin()?;
    write.without_receipt().run(async |op, _, input| tokens::issue(op, input).await).await
}

async fn revoke_token(id: TokenId, write: Write<Empty>) -> Result<JsonResponse<Bearer>> {
    write.caller.bearer.access.require_admin()?;
    write.run(async move |op, _, _| tokens::revoke(op, &id).await).await
}

async fn create_link((): (), write: Write<NewLink>) -> Result<JsonResponse<IssuedLink>> {
    write.caller.bearer.access.require_admin()?;
    let config = write.caller.engine.config();
    let bot = links::bot_for(&config, write.input.platform)?;
    let (platform, account) = (bot.platform(), async { anyhow::Ok(bot.connect(Clock::system())?.account().await?) });
    let bot = account.await.map_err(|cause| Refusal::Conflict(format!("The bot can't take a code now: {cause}.")))?;
    let offer = async move |op: &mut _, _: &_, input| {
        let (code, link) = links::offer(op, platform, input).await?;
        Ok(IssuedLink { code, bot, link })
    };
    write.without_receipt().run(offer).await
}

async fn read_link(caller: Caller, id: LinkId, query: Wait) -> Result<JsonResponse<LinkView>> {
    caller.bearer.access.require_admin()?;
    Ok(JsonResponse::of(&caller.wait(query.wait, |patience| links::watch(&caller.engine, &id, patience)).await?))
}

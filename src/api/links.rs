//! Link codes, for the admin alone.

use axum::http::StatusCode;

use super::{Caller, JsonResponse, Result, Routes, Wait, Write};
use crate::clock::Clock;
use crate::domain::{LinkId, Refusal};
use crate::engine::access::links;
use crate::wire::{IssuedLink, LinkView, NewLink};

pub fn routes(routes: Routes) -> Routes {
    routes
        .post("/v1/links", StatusCode::CREATED, "Make a one-time code that links a chat or a person (admin)", create)
        .get("/v1/links/{id}", "Wait for a code to be used (admin)", read)
}

async fn create((): (), write: Write<NewLink>) -> Result<JsonResponse<IssuedLink>> {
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

async fn read(caller: Caller, id: LinkId, query: Wait) -> Result<JsonResponse<LinkView>> {
    caller.bearer.access.require_admin()?;
    Ok(JsonResponse::of(&caller.wait(query.wait, |patience| links::watch(&caller.engine, &id, patience)).await?))
}

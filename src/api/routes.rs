//! The route table. One entry both serves a route and describes it, so the two can't drift apart.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{self, MethodFilter};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use tracing::Instrument;
use utoipa::{IntoParams, ToSchema};

use super::caller::Caller;
use super::openapi::Description;
use super::problem::{self, Result};
use super::response::JsonResponse;
use super::write::Write;
use crate::engine::Engine;

/// A handler that has `change` do the work, as the agent that the body names.
macro_rules! as_agent {
    ($change:expr) => {
        |team, write: $crate::api::write::Write<_>| write.speak(team, $change)
    };
}

pub const OK: StatusCode = StatusCode::OK;
pub const CREATED: StatusCode = StatusCode::CREATED;

type BoxedHandler = Arc<dyn Fn(Request, Engine) -> BoxFuture<'static, Response> + Send + Sync>;

#[derive(Default)]
pub struct Routes {
    pub router: Router<Engine>,
    pub descriptions: Vec<Description>,
}

impl Routes {
    /// axum's own code is then compiled once, and not for each route.
    pub fn add<T: 'static>(self, description: Description, handler: impl Handler<T, Engine>) -> Self {
        self.add_boxed(description, Arc::new(move |request, engine| Box::pin(handler.clone().call(request, engine))))
    }

    fn add_boxed(mut self, description: Description, handler: BoxedHandler) -> Self {
        let method = if description.input.is_some() { MethodFilter::POST } else { MethodFilter::GET };
        // Done here and not in a layer, which axum would clone and box for every call.
        let serve = move |State(engine), request| {
            let span = tracing::info_span!("http", route = description.path);
            handler(request, engine).then(problem::from_rejection).instrument(span)
        };
        self.router = self.router.route(description.path, routing::on(method, serve));
        self.descriptions.push(description);
        self
    }

    pub fn get<P, Q, Out, F>(self, path: &'static str, summary: &'static str, handler: fn(Caller, P, Q) -> F) -> Self
    where
        P: DeserializeOwned + Send + 'static,
        Q: DeserializeOwned + IntoParams + Send + 'static,
        Out: ToSchema + 'static,
        F: Future<Output = Result<JsonResponse<Out>>> + Send + 'static,
    {
        let serve =
            async move |caller, Path(path), Query(query)| handler(caller, path, query).await.map(|reply| reply.0);
        self.add(Description::get::<Q, Out>(path, summary), serve)
    }

    /// A POST whose success has this `status`.
    pub fn post<P, In, Out, F>(
        self,
        path: &'static str,
        status: StatusCode,
        summary: &'static str,
        handler: fn(P, Write<In>) -> F,
    ) -> Self
    where
        P: DeserializeOwned + Send + 'static,
        In: DeserializeOwned + ToSchema + Send + 'static,
        Out: ToSchema + 'static,
        F: Future<Output = Result<JsonResponse<Out>>> + Send + 'static,
    {
        let serve = async move |Path(path), write| handler(path, write).await.map(|reply| (status, reply.0));
        self.add(Description::post::<In, Out>(path, status, summary), serve)
    }
}

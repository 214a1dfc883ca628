//! The route table. One entry both serves a route and describes it, so the two can't drift apart.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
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

type BoxedHandler = Arc<dyn Fn(Request, Engine) -> BoxFuture<'static, Response> + Send + Sync>;

#[derive(Default)]
pub struct Routes {
    pub router: Router<Engine>,
    pub descriptions: Vec<Description>,
}

impl Routes {
    /// axum's own code is then compiled once, and not for each route.
    fn add<T: 'static>(self, description: Description, method: MethodFilter, handler: impl Handler<T, Engine>) -> Self {
        let boxed: BoxedHandler = Arc::new(move |request, engine| Box::pin(handler.clone().call(request, engine)));
        self.add_boxed(description, method, boxed)
    }

    fn add_boxed(mut self, description: Description, method: MethodFilter, handler: BoxedHandler) -> Self {
        // Done here and not in a layer, which axum would clone and box for every call.
        let serve = move |State(engine), request| {
            let span = tracing::info_span!("http", route = description.path);
            handler(request, engine).then(problem::from_rejection).instrument(span)
        };
        self.router = self.router.route(description.path, routing::on(method, serve));
        self.descriptions.push(description);
        self
    }

    /// A GET that needs no token.
    pub fn public<F>(self, path: &'static str, summary: &'static str, handler: fn(Engine) -> F) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        self.add(Description::public(path, summary), MethodFilter::GET, move |State(engine)| handler(engine))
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
        self.add(Description::get::<Q, Out>(path, summary), MethodFilter::GET, serve)
    }

    /// A POST of raw bytes.
    pub fn upload<P, Q, Out, F>(
        self,
        path: &'static str,
        summary: &'static str,
        handler: fn(Caller, P, Q, Body) -> F,
    ) -> Self
    where
        P: DeserializeOwned + Send + 'static,
        Q: DeserializeOwned + IntoParams + Send + 'static,
        Out: ToSchema + 'static,
        F: Future<Output = Result<JsonResponse<Out>>> + Send + 'static,
    {
        let serve = async move |caller, Path(path), Query(query), body| {
            handler(caller, path, query, body).await.map(|reply| (StatusCode::CREATED, reply.0))
        };
        self.add(Description::upload::<Q, Out>(path, summary), MethodFilter::POST, serve)
    }

    /// A GET that answers with raw bytes.
    pub fn download<P, F>(self, path: &'static str, summary: &'static str, handler: fn(Caller, P) -> F) -> Self
    where
        P: DeserializeOwned + Send + 'static,
        F: Future<Output = Result<Response>> + Send + 'static,
    {
        self.add(Description::download(path, summary), MethodFilter::GET, move |caller, Path(path)| {
            handler(caller, path)
        })
    }

    /// A POST that answers with `status`.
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
        self.add(Description::post::<In, Out>(path, status, summary), MethodFilter::POST, serve)
    }
}

//! The route table. One entry both serves a route and describes it, so the two can't drift apart.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::{Router, routing};
use serde::de::DeserializeOwned;
use utoipa::{IntoParams, ToSchema};

use super::caller::Caller;
use super::openapi::Description;
use super::problem::Result;
use super::reply::Reply;
use super::write::Write;
use crate::engine::Engine;

#[derive(Default)]
pub struct Routes {
    router: Router<Engine>,
    pub descriptions: Vec<Description>,
}

impl Routes {
    pub fn into_router(self) -> Router<Engine> {
        self.router
    }

    fn add(mut self, description: Description, handler: routing::MethodRouter<Engine>) -> Self {
        self.router = self.router.route(description.path, handler);
        self.descriptions.push(description);
        self
    }

    /// A GET that needs no token.
    pub fn public<F>(self, path: &'static str, summary: &'static str, handler: fn(Engine) -> F) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        self.add(Description::public(path, summary), routing::get(move |State(engine)| handler(engine)))
    }

    pub fn get<P, Q, Out, F>(self, path: &'static str, summary: &'static str, handler: fn(Caller, P, Q) -> F) -> Self
    where
        P: DeserializeOwned + Send + 'static,
        Q: DeserializeOwned + IntoParams + Send + 'static,
        Out: ToSchema + 'static,
        F: Future<Output = Result<Reply<Out>>> + Send + 'static,
    {
        let serve =
            async move |caller, Path(path), Query(query)| handler(caller, path, query).await.map(|reply| reply.0);
        self.add(Description::get::<Q, Out>(path, summary), routing::get(serve))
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
        F: Future<Output = Result<Reply<Out>>> + Send + 'static,
    {
        let serve = async move |caller, Path(path), Query(query), body| {
            handler(caller, path, query, body).await.map(|reply| (StatusCode::CREATED, reply.0))
        };
        self.add(Description::upload::<Q, Out>(path, summary), routing::post(serve))
    }

    /// A GET that answers with raw bytes.
    pub fn download<P, F>(self, path: &'static str, summary: &'static str, handler: fn(Caller, P) -> F) -> Self
    where
        P: DeserializeOwned + Send + 'static,
        F: Future<Output = Result<Response>> + Send + 'static,
    {
        self.add(Description::download(path, summary), routing::get(move |caller, Path(path)| handler(caller, path)))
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
        F: Future<Output = Result<Reply<Out>>> + Send + 'static,
    {
        let serve = async move |Path(path), write| handler(path, write).await.map(|reply| (status, reply.0));
        self.add(Description::post::<In, Out>(path, status, summary), routing::post(serve))
    }
}

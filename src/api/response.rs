//! A response whose type says what its body holds.

use std::fmt::Display;
use std::marker::PhantomData;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use serde::Serialize;

use super::Caller;
use crate::engine;
use crate::store::StoreError;

/// A response whose body is a `T`.
pub struct JsonResponse<T>(pub Response, PhantomData<fn() -> T>);

impl<T: Serialize> JsonResponse<T> {
    /// A page whose items are read as it is sent, so that few are in memory however many there are.
    pub fn listing<Item: Serialize>(
        caller: Caller,
        items: impl Stream<Item = engine::Result<Item>> + Send + 'static,
        next: Option<impl Display>,
    ) -> Self {
        let mut before = "";
        let items = items.map(move |item| {
            let item = serde_json::to_string(&item?).map_err(StoreError::from)?;
            Ok(format!("{}{item}", std::mem::replace(&mut before, ",")))
        });
        let next = next.map(|next| format!(r#","next":"{next}""#)).unwrap_or_default();
        let piece = |text: String| stream::iter([engine::Result::Ok(text)]);
        let body = piece(r#"{"items":["#.into()).chain(items).chain(piece(format!("]{next}}}")));
        // The token is checked again for each piece, so short items go together.
        let body = body.ready_chunks(20).map(engine::Result::<String>::from_iter);
        Self::other(([(header::CONTENT_TYPE, "application/json")], caller.streamed(body)))
    }

    pub fn of(body: &T) -> Self {
        Self::other(Json(body))
    }

    /// Another form of the same content, such as a stream.
    pub fn other(response: impl IntoResponse) -> Self {
        Self(response.into_response(), PhantomData)
    }
}

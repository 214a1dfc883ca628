//! A response whose type says what its body holds.

use std::marker::PhantomData;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

/// A response whose body is a `T`.
pub struct JsonResponse<T>(pub Response, PhantomData<fn() -> T>);

impl<T: Serialize> JsonResponse<T> {
    pub fn of(body: &T) -> Self {
        Self::other(Json(body))
    }

    /// Another form of the same content, such as a stream.
    pub fn other(response: impl IntoResponse) -> Self {
        Self(response.into_response(), PhantomData)
    }
}

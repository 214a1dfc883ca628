//! Builds `/openapi.json` from the route table and the wire types.

use axum::http::StatusCode;
use serde_json::{Value, json};
use utoipa::openapi::path::{Parameter, ParameterIn};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, ToSchema};

use crate::domain::Via;
use crate::platforms;
use crate::wire::Problem;

type Schemas = Vec<(String, RefOr<Schema>)>;

/// Returns a type's schema, and adds those that it refers to.
type Describe = fn(&mut Schemas) -> RefOr<Schema>;

fn describe<T: ToSchema>(known: &mut Schemas) -> RefOr<Schema> {
    T::schemas(known);
    T::schema()
}

pub struct Description {
    pub path: &'static str,
    summary: &'static str,
    status: StatusCode,
    query: fn() -> Vec<Parameter>,
    /// With one, the route is a POST.
    pub input: Option<Content>,
    /// `None` for the routes that need no token.
    output: Option<Content>,
}

#[derive(Clone, Copy)]
pub enum Content {
    Json(Describe),
    Bytes,
}

impl Content {
    fn described(self, known: &mut Schemas) -> Value {
        match self {
            Self::Json(describe) => json!({"application/json": {"schema": describe(known)}}),
            Self::Bytes => json!({"*/*": {"schema": {"type": "string", "format": "binary"}}}),
        }
    }
}

impl Description {
    pub fn public(path: &'static str, summary: &'static str) -> Self {
        Self { path, summary, status: StatusCode::OK, query: Vec::new, input: None, output: None }
    }

    pub fn get<Q: IntoParams, Out: ToSchema>(path: &'static str, summary: &'static str) -> Self {
        Self {
            query: || Q::into_params(|| Some(ParameterIn::Query)),
            output: Some(Content::Json(describe::<Out>)),
            ..Self::public(path, summary)
        }
    }

    pub fn post<In: ToSchema, Out: ToSchema>(path: &'static str, status: StatusCode, summary: &'static str) -> Self {
        Self {
            status,
            input: Some(Content::Json(describe::<In>)),
            output: Some(Content::Json(describe::<Out>)),
            ..Self::public(path, summary)
        }
    }

    pub fn upload<Q: IntoParams, Out: ToSchema>(path: &'static str, summary: &'static str) -> Self {
        Self { status: StatusCode::CREATED, input: Some(Content::Bytes), ..Self::get::<Q, Out>(path, summary) }
    }

    pub fn download(path: &'static str, summary: &'static str) -> Self {
        Self { output: Some(Content::Bytes), ..Self::public(path, summary) }
    }

    fn operation(&self, known: &mut Schemas) -> Value {
        let text = |name: &str, place: &str| json!({"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}});
        let in_path = self.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters: Vec<_> = in_path.map(|name| text(name, "path")).collect();
        parameters.extend((self.query)().into_iter().map(|parameter| json!(parameter)));
        parameters.extend(matches!(self.input, Some(Content::Json(_))).then(|| text("Idempotency-Key", "header")));

        let problem = json!({"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
        let mut operation = json!({
            "summary": self.summary,
            "parameters": parameters,
            "responses": {
                self.status.as_str(): {"description": self.status.canonical_reason()},
                "default": {"description": "The cause and the fix", "content": problem},
            },
        });
        match self.output {
            Some(output) => {
                operation["responses"][self.status.as_str()]["content"] = output.described(known);
            }
            None => operation["security"] = json!([]),
        }
        if let Some(input) = self.input {
            operation["requestBody"] = json!({"required": true, "content": input.described(known)});
        }
        operation
    }
}

pub fn document(routes: &[Description]) -> Value {
    let mut known = Schemas::new();
    let problem = describe::<Problem>(&mut known);
    known.push(("Problem".into(), problem));
    let mut paths = json!({});
    for route in routes {
        paths[route.path][if route.input.is_some() { "post" } else { "get" }] = route.operation(&mut known);
    }
    let mut schemas = json!(std::collections::BTreeMap::from_iter(known));
    // The types don't know the list of platforms.
    let mut names: Vec<_> = platforms::names().map(|name| json!(name)).collect();
    schemas["Platform"] = json!({"type": "string", "enum": names});
    names.extend([Via::Web, Via::Api, Via::Bridge].map(|via| json!(via)));
    schemas["Via"] = json!({"type": "string", "description": "Where something was done.", "enum": names});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "crewline", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}

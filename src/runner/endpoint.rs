//! Asks an OpenAI-compatible endpoint.

use std::error::Error;

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use url::{Host, Url};

use super::failure::opening;
use super::runtimes::{error_message, text_of};
use super::{Answer, Failure, Job};

const REPLY_BYTES: usize = 2 * 1024 * 1024;

pub(super) async fn ask(
    job: &Job,
    url: &Url,
    model: Option<&str>,
    cost_usd: &mut Option<f64>,
) -> Result<Answer, Failure> {
    let body = post(url, "chat/completions", job.launch.key()?, |request| request.json(&question(job, model))).await?;
    let reply: Value = crate::json::parse(&body).unwrap_or_default();
    *cost_usd = reply["usage"]["cost"].as_f64();
    read(&reply).unwrap_or_else(|| Err(Failure::unreadable(&body)))
}

/// Returns the body of a successful answer.
pub(super) async fn post(
    url: &Url,
    route: &str,
    key: Option<String>,
    fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
) -> Result<String, Failure> {
    let unreachable = |error: reqwest::Error| {
        // The address may hold a key.
        let error = error.without_url();
        let root = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last();
        let reason = opening(&root.map(ToString::to_string).unwrap_or_default());
        Failure::Unreachable { host: url[url::Position::BeforeHost..url::Position::AfterPort].into(), reason }
    };
    let mut request = fill(client(url).map_err(unreachable)?.post(address(url, route)));
    if let Some(key) = key {
        request = request.bearer_auth(key);
    }
    let mut response = request.send().await.map_err(unreachable)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > REPLY_BYTES {
            return Err(Failure::TooLong { limit: REPLY_BYTES });
        }
    }
    let body = String::from_utf8_lossy(&body);
    if !response.status().is_success() {
        let reply: Value = serde_json::from_str(&body).unwrap_or_default();
        let said = opening(error_message(&reply).unwrap_or(&body));
        return Err(Failure::Http { status: response.status().as_u16(), said });
    }
    Ok(body.into())
}

/// The prompt goes to the configured address and nowhere else.
fn client(url: &Url) -> reqwest::Result<reqwest::Client> {
    let local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if local { builder.no_proxy() } else { builder }.build()
}

/// Providers publish a bare host, a base such as `/v1`, or the whole route.
fn address(url: &Url, route: &str) -> Url {
    let mut address = url.clone();
    match url.path().trim_end_matches('/') {
        "" => address.set_path(&format!("/v1/{route}")),
        whole if whole.ends_with(route) => {}
        base => address.set_path(&format!("{base}/{route}")),
    }
    address
}

fn question(job: &Job, model: Option<&str>) -> Value {
    let instructions = job.persona.iter().filter(|persona| !persona.instructions.is_empty());
    let system = instructions.map(|persona| json!({ "role": "system", "content": persona.instructions }));
    let messages: Vec<_> = system.chain([json!({ "role": "user", "content": job.prompt })]).collect();
    let mut question = json!({ "messages": messages, "stream": false });
    if let Some(model) = model {
        question["model"] = model.replace("{agent}", job.identity()).into();
    }
    question
}

fn read(reply: &Value) -> Option<Result<Answer, Failure>> {
    let choice = &reply["choices"][0];
    if let Some(error) = error_message(reply).or(error_message(choice)).or(choice["message"]["refusal"].as_str())
        && !error.is_empty()
    {
        return Some(Err(Failure::reported(error)));
    }
    let text = text_of(choice.get("message")?.get("content").unwrap_or(&Value::Null));
    Some(match choice["finish_reason"].as_str() {
        Some("length") => Err(Failure::reported("the answer was cut off at the model's token limit")),
        Some("content_filter") => Err(Failure::reported("a content filter withheld the answer")),
        Some("tool_calls") => Err(Failure::reported("the model called a tool instead of answering")),
        _ => Ok(Answer::saying(text)),
    })
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderMap, StatusCode, Uri};
    use axum::{Json, Router};
    use tokio::net::TcpListener;
    use tokio::sync::mpsc;

    use super::*;
    use crate::runner::tests::{answer, job, persona};
    use crate::runner::{Launch, Stop, run};

    type Seen = mpsc::UnboundedReceiver<(Uri, HeaderMap, Value)>;

    /// With no reply, it keeps the caller waiting.
    async fn endpoint(reply: Option<(u16, String)>) -> (Url, Seen) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let (tell, seen) = mpsc::unbounded_channel();
        let handler = move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| async move {
            let _ = tell.send((uri, headers, body));
            let Some((status, body)) = reply else { return std::future::pending().await };
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")], body)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        (url, seen)
    }

    fn asking(url: Url) -> Job {
        job(Launch::Url { url, model: None, key_env: None })
    }

    fn choice(content: Value, finish: &str) -> String {
        json!({ "choices": [{ "message": { "content": content }, "finish_reason": finish }] }).to_string()
    }

    #[tokio::test]
    async fn the_endpoint_gets_the_agent_file_the_prompt_and_the_key() {
        // Cargo sets this variable for tests, and nothing else in them holds its value.
        let (variable, key) = ("CARGO_PKG_DESCRIPTION", env!("CARGO_PKG_DESCRIPTION"));
        let (url, mut seen) = endpoint(Some((200, choice(format!("Your key is {key}").into(), "stop")))).await;
        let launch = Launch::Url { url, model: Some("openclaw/{agent}".into()), key_env: Some(variable.into()) };
        let said = answer(Job { persona: persona("agents/chef.agent.md"), ..job(launch) }).await;
        assert_eq!(said, "Your key is [redacted]");
        let (uri, headers, body) = seen.recv().await.unwrap();
        assert_eq!(uri, "/v1/chat/completions");
        assert_eq!(headers["authorization"], format!("Bearer {key}"));
        let messages =
            json!([{ "role": "system", "content": "You cook." }, { "role": "user", "content": "Any news?" }]);
        assert_eq!(body, json!({ "messages": messages, "stream": false, "model": "openclaw/chef" }));
    }

    #[tokio::test]
    async fn each_kind_of_reply_gives_its_answer_or_its_cause() {
        let replies = [
            (200, choice("<think>STATUS: nothing?</think>\nMilk".into(), "stop"), "Milk"),
            (200, choice(json!([{ "type": "text", "text": "Eggs" }]), "stop"), "Eggs"),
            (200, choice(Value::Null, "stop"), "failed: empty output"),
            (200, choice("All cl".into(), "length"), "failed: the answer was cut off at the model's token limit"),
            (200, r#"{"error":"model not loaded"}"#.into(), "failed: model not loaded"),
            (200, "<html>Sign in</html>".into(), "failed: output in an unknown form: <html>Sign in</html>"),
            (200, "x".repeat(REPLY_BYTES + 1), "failed: more than 2048 KiB of output"),
            (429, r#"{"error":{"message":"Slow\ndown"}}"#.into(), "failed: HTTP 429: Slow down"),
            (307, String::new(), "failed: HTTP 307"),
        ];
        for (status, body, expected) in replies {
            assert_eq!(answer(asking(endpoint(Some((status, body))).await.0)).await, expected);
        }
    }

    #[tokio::test]
    async fn a_silent_endpoint_is_left_when_the_run_is_stopped() {
        let (url, mut seen) = endpoint(None).await;
        let stop = async { seen.recv().await.map(|_| Stop::Asked).unwrap() };
        assert_eq!(run(asking(url), &mut None, stop).await, Err(Stop::Asked.into()));
    }

    #[tokio::test]
    async fn a_dropped_connection_or_a_missing_key_is_named_without_the_address() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap();
        tokio::spawn(async move { drop(listener.accept().await) });
        let url: Url = format!("http://{host}/v1?key=CANARY").parse().unwrap();
        let said = answer(asking(url.clone())).await;
        assert!(said.starts_with(&format!("failed: no answer from {host}: ")) && !said.contains("CANARY"), "{said}");
        let keyless = Launch::Url { url, model: None, key_env: Some("NO_SUCH_KEY".into()) };
        assert_eq!(answer(job(keyless)).await, "failed: NO_SUCH_KEY is not set");
    }

    #[test]
    fn a_base_or_the_whole_route_may_be_given() {
        for given in ["http://models.test/v2/?v=1", "http://models.test/v2/chat/completions?v=1"] {
            assert_eq!(
                address(&given.parse().unwrap(), "chat/completions").as_str(),
                "http://models.test/v2/chat/completions?v=1"
            );
        }
    }
}

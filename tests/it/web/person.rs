//! Someone at a browser with no scripts: they read pages, and send the forms that they find there.

use regex::Regex;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::bridge::{Bridge, id};

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

pub struct Form {
    pub path: String,
    pub fields: Vec<(String, String)>,
}

pub fn captures<const N: usize>(pattern: &str, text: &str) -> Vec<[String; N]> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.extract::<N>().1.map(Into::into)).collect()
}

impl Page {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, html: response.text().await.unwrap() }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The words, without the markup.
    pub fn text(&self) -> String {
        let words = Regex::new("<[^>]*>").unwrap().replace_all(&self.html, " ");
        words.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "no {words:?} in {} {}", self.status, self.text());
        self
    }

    #[track_caller]
    pub fn omits(&self, words: &str) -> &Self {
        assert!(!self.html.contains(words) && !self.text().contains(words), "{words:?} in {}", self.text());
        self
    }

    #[track_caller]
    pub fn is(&self, status: u16) -> &Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    /// Where the last link whose markup begins like this leads.
    #[track_caller]
    pub fn link(&self, label: &str) -> String {
        let found = captures(&format!(r#"href="([^"]*)"(?: download)?>{label}"#), &self.html).pop();
        let [href] = found.unwrap_or_else(|| panic!("no {label} in {}", self.text()));
        href.replace("&amp;", "&")
    }

    /// What a browser sends for the first button with this label, with the fields as the page has filled them.
    #[track_caller]
    pub fn form(&self, button: &str) -> Form {
        let is_it = |[_, label]: &[String; 2]| label == button;
        let pressed = |html: &str| captures("<button([^>]*)>(?:<bdi>)?([^<]*)", html).into_iter().find(is_it);
        let Some([attributes, _]) = pressed(&self.html) else { panic!("no button {button:?} in {}", self.text()) };
        let owner = captures(r#" form="([^"]*)""#, &attributes).pop().map(|[id]| format!(r#"id="{id}""#));
        let mut forms = captures(r#"(?s)<form ([^>]*)action="([^"]*)">(.*?)</form>"#, &self.html).into_iter();
        let holds_it = |[tag, _, form]: &[String; 3]| {
            owner.as_ref().map_or_else(|| pressed(form).is_some(), |id| tag.contains(id))
        };
        let [_, path, form] = forms.find(holds_it).expect("a form for the button");
        let mut fields = captures(r#"<input type="hidden" name="([^"]*)" value="([^"]*)""#, &form);
        fields.extend(captures(r#" name="([^"]*)" value="([^"]*)""#, &attributes));
        let filled = captures(r#"<textarea [^>]*name="([^"]*)"[^>]*>([^<]+)"#, &form).into_iter();
        let filled = filled.chain(captures(r#"<input id="[^"]*" name="([^"]*)" value="([^"]*)""#, &form));
        let chosen =
            r#"<select [^>]*name="([^"]*)">(?:<option value="[^"]*">[^<]*</option>)*<option value="([^"]*)" selected"#;
        let filled = filled.chain(captures(chosen, &form));
        let unescaped =
            |text: &str| text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&");
        fields.extend(filled.map(|[name, text]| [name, unescaped(&text).replace('\n', "\r\n")]));
        Form { path, fields: fields.into_iter().map(Into::into).collect() }
    }
}

impl Form {
    /// Replaces the editor's text and the value of an option's button. Any other field is added.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        let is_single = name == "body" || (name == "option" && self.fields.iter().all(|(field, _)| field != "action"));
        self.fields.retain(|(field, _)| field != name || !is_single);
        self.fields.push((name.into(), value.into()));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.fields.retain(|(field, _)| field != name);
        self
    }
}

pub fn path_of(request: &Value) -> String {
    format!("/requests/{}", id(request))
}

/// A link for someone without a chat account.
pub async fn link_for(bridge: &Bridge, name: &str) -> String {
    bridge.admin().post("/v1/logins", json!({"person": name})).await.ok()["url"].as_str().unwrap().into()
}

/// The path alone, since a public address leads nowhere in a test.
pub fn link_path(text: &str) -> String {
    let [path] = captures("(/login/crew_[0-9a-f]{48})", text).pop().unwrap_or_else(|| panic!("no link in {text:?}"));
    path
}

#[derive(Clone)]
pub struct Person {
    url: String,
    pub cookie: String,
    /// The path that the session's pages are under. Addresses are given, and pages read, without it.
    pub scope: String,
}

impl Person {
    pub fn signed_out(bridge: &Bridge) -> Self {
        Self { url: bridge.url.clone(), cookie: String::new(), scope: String::new() }
    }

    pub async fn named(bridge: &Bridge, name: &str) -> Self {
        Self::with_link(bridge, &link_for(bridge, name).await).await
    }

    pub async fn with_link(bridge: &Bridge, link: &str) -> Self {
        let person = Self::signed_out(bridge);
        let page = Page::of(person.request(Method::POST, &link_path(link))).await;
        let cookie = page.is(303).header("set-cookie").split(';').next().unwrap().into();
        Self { cookie, scope: page.header("location").trim_end_matches('/').into(), ..person }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let scope = if path.starts_with("/s/") || path.starts_with("/v1/") { "" } else { &self.scope };
        client.request(method, format!("{}{scope}{path}", self.url)).header("cookie", &self.cookie)
    }

    pub async fn open(&self, path: &str) -> Page {
        let mut page = Page::of(self.request(Method::GET, path)).await;
        page.html = page.html.replace(&self.scope, "");
        if let Some(plain) = page.header("location").strip_prefix(&self.scope) {
            page.headers.insert("location", plain.parse().unwrap());
        }
        page
    }

    pub async fn read(&self, request: &Value) -> Page {
        self.open(&path_of(request)).await
    }

    pub fn posting(&self, form: &Form) -> RequestBuilder {
        self.request(Method::POST, &form.path).form(&form.fields)
    }

    /// Sends the form, and follows its redirect.
    pub async fn send(&self, form: Form) -> Page {
        let page = Page::of(self.posting(&form)).await;
        if page.status != 303 {
            return page;
        }
        let cookie = format!("{}; {}", self.cookie, page.header("set-cookie").split(';').next().unwrap());
        Self { cookie, ..self.clone() }.open(page.header("location")).await
    }

    /// Opens the request's page, and presses a button.
    pub async fn press(&self, request: &Value, button: &str, fields: &[(&str, &str)]) -> Page {
        let form = self.read(request).await.form(button);
        self.send(fields.iter().fold(form, |form, (name, value)| form.with(name, value))).await
    }
}

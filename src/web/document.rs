//! The HTML document around every page.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};

use super::assets;

/// A page for someone who may not be signed in.
pub fn alone(title: &str, content: Markup) -> Html<String> {
    document(title, html! { main.alone { img src=(assets::href("icon.svg")) alt=""; h1 { (title) } (content) } })
}

/// Words whose form was not taken.
pub fn given_back(typed: &[String]) -> Markup {
    html! { @for words in typed { label { "What you wrote" textarea rows="4" readonly { (words) } } } }
}

pub fn document(title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover";
                meta name="color-scheme" content="light dark";
                meta name="format-detection" content="telephone=no";
                title { (title) " · crewline" }
                link rel="home" href="/";
                link rel="icon" href=(assets::href("icon.svg"));
                link rel="apple-touch-icon" href=(assets::href("icon.png"));
                link rel="manifest" href=(assets::href("manifest.json"));
                link rel="stylesheet" href=(assets::href("inbox.css"));
                script defer src=(assets::href("idiomorph.js")) {}
                script type="module" src=(assets::href("live.js")) {}
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}

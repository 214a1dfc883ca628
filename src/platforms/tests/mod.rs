//! Checks each platform's markup against a reader of its own.

mod examples;
mod properties;
mod screen;

use crate::text::ChatMarkup;

const TELEGRAM: &ChatMarkup = &super::telegram::markup::HTML;
const DISCORD: &ChatMarkup = &super::discord::markup::MARKDOWN;

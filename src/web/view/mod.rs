//! The pieces that pages are made of.

pub mod card;
pub mod chart;
pub mod controls;
pub mod events;
pub mod form;
pub mod icon;
pub mod markdown;
pub mod parts;
pub mod shell;
pub mod text;

pub use self::icon::Icon;
pub use self::parts::Tone;
pub use self::shell::{Page, Section};

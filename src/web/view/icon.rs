//! Line icons on a grid of 24.

use maud::{Markup, Render, html};

#[derive(Clone, Copy)]
pub enum Icon {
    Agents,
    Alert,
    Check,
    Checkins,
    Chevron,
    Delivery,
    Inbox,
    Log,
    More,
    Person,
    Tasks,
    Threads,
    Usage,
}

impl Render for Icon {
    fn render(&self) -> Markup {
        let path = match self {
            Icon::Agents => {
                "M7 8h10a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3v-6a3 3 0 0 1 3-3zM12 8V4M9 13v2M15 13v2"
            }
            Icon::Alert => "M12 4l9 16H3zM12 10v4M12 17v.1",
            Icon::Check => "M5 12.5l4.5 4.5L19 7",
            Icon::Checkins => "M3 12h4l3-7 4 14 3-7h4",
            Icon::Chevron => "M9 6l6 6-6 6",
            Icon::Delivery => "M21 4L3 11l7 3 3 7zM10 14l5-4.5",
            Icon::Inbox => "M3 13l3-8h12l3 8v5a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1zM3 13h5l1.5 2.5h5L16 13h5",
            Icon::Log => "M9 6h11M9 12h11M9 18h11M4.5 6v.1M4.5 12v.1M4.5 18v.1",
            Icon::More => "M4 7h16M4 12h16M4 17h16",
            Icon::Person => "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20c1-3.5 4-5 7-5s6 1.5 7 5",
            Icon::Tasks => {
                "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM8.5 12l2.5 2.5 4.5-5"
            }
            Icon::Usage => "M5 20v-7M12 20V4M19 20V9",
            Icon::Threads => "M6 5h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-7l-4 3.5V17H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2z",
        };
        html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(path) {} } }
    }
}

//! A form and its fields. After a refusal they hold what was sent, with the cause beside the field that it is about.

use maud::{Markup, html};

use super::parts::{self, Tone};
use super::text;
use crate::domain::ids::random;
use crate::web::document::given_back;
use crate::web::submission::{Refused, SURE};
use crate::web::visit::Visit;

pub struct Form<'a> {
    visit: &'a Visit,
    /// The same on every page that has this form. `live.js` keeps drafts by the ids that are made from it.
    pub id: String,
    pub refused: Option<&'a Refused>,
}

impl<'a> Form<'a> {
    pub fn new(visit: &'a Visit, id: String) -> Self {
        let refused = visit.refused.as_ref().filter(|refused| refused.form.get("form") == Some(&id));
        Self { visit, id, refused }
    }

    pub fn id_of(&self, field: &str) -> String {
        format!("{field}-{}", self.id)
    }

    /// Make all its fields first, since it takes a cause that none of them has.
    pub fn post(&self, action: &str, fields: Markup) -> Markup {
        html! {
            form id=(self.id) method="post" enctype="multipart/form-data" action=(action) {
                input type="hidden" name="csrf" value=(self.visit.csrf);
                input type="hidden" name="form" value=(self.id);
                input type="hidden" name="once" value=(random());
                @if let Some(refused) = self.refused { (cause(refused, html! {})) }
                (fields)
            }
        }
    }

    pub fn sent(&self, field: &str) -> Option<&str> {
        self.refused?.take_values(field).next()
    }

    pub fn cause(&self, field: &str) -> Markup {
        html! { @if let Some(refused) = self.refused.filter(|it| it.is_about(field)) { (cause(refused, html! {})) } }
    }

    /// The question that must be answered before the button named `pressed` takes effect, if it was asked.
    pub fn confirmation(&self, pressed: &str) -> Markup {
        let Some(refused) = self.refused.filter(|it| it.is_about(SURE)) else { return html! {} };
        cause(refused, html! { button.stop name=(SURE) value=[refused.form.get(pressed)] { "Yes, do it" } })
    }

    pub fn textarea(&self, name: &str, label: &str) -> Markup {
        self.labelled(name, label, html! {
            textarea id=(self.id_of(name)) form=(self.id) name=(name) rows="3" { (self.sent(name).unwrap_or_default()) }
        })
    }

    pub fn input(&self, name: &str, label: &str, example: &str) -> Markup {
        let input = html! { input id=(self.id_of(name)) name=(name) value=[self.sent(name)] placeholder=(example); };
        self.labelled(name, label, input)
    }

    /// `nobody` labels a first choice that names none.
    pub fn select(&self, name: &str, label: &str, nobody: Option<&str>, names: &[impl AsRef<str>]) -> Markup {
        let chosen = self.sent(name).unwrap_or_default();
        let mut names = Vec::from_iter(names.iter().map(AsRef::as_ref));
        if !chosen.is_empty() && !names.contains(&chosen) {
            names.push(chosen);
        }
        self.labelled(
            name,
            label,
            html! {
                select id=(self.id_of(name)) name=(name) {
                    @if let Some(nobody) = nobody { option value="" { (nobody) } }
                    @for name in names { option value=(name) selected[name == chosen] { (name) } }
                }
            },
        )
    }

    /// `key` tells it from the others of that name.
    pub fn checkbox(&self, name: &str, key: &str, value: &str, label: &str, is_ticked: bool) -> Markup {
        let is_ticked = self.refused.map_or(is_ticked, |refused| refused.take_values(name).any(|sent| sent == value));
        html! {
            label.choice {
                input type="checkbox" id=(self.id_of(&format!("{name}{key}"))) name=(name) value=(value) checked[is_ticked];
                (text::plain(label))
            }
        }
    }

    pub fn files(&self, name: &str) -> Markup {
        html! { input type="file" id=(self.id_of(name)) form=(self.id) name=(name) multiple aria-label="Files to send with it"; }
    }

    fn labelled(&self, name: &str, label: &str, field: Markup) -> Markup {
        html! { label for=(self.id_of(name)) { (text::plain(label)) } (field) (self.cause(name)) }
    }
}

/// The focus brings it into view. Only a script can keep chosen files in their field.
fn cause(refused: &Refused, more: Markup) -> Markup {
    html! {
        @if let Some(cause) = refused.take_cause() {
            div.cause #cause role="alert" tabindex="-1" autofocus {
                p { (text::plain(&cause)) @if refused.had_files { noscript { " Choose your files again." } } }
                (more)
            }
        }
    }
}

/// What of a refused form has found no place on the page. Call it once the page is made.
pub fn left_over(visit: &Visit) -> Markup {
    let Some(refused) = &visit.refused else { return html! {} };
    let (cause, typed) = (cause(refused, html! {}), refused.left_over());
    html! {
        @if !cause.0.is_empty() || !typed.is_empty() {
            div.kept #refused { (parts::banner(Tone::Bad, html! { strong { "Not done." } (cause) (given_back(&typed)) })) }
        }
    }
}

//! Who I am and where I am signed in. On a phone it also leads to the pages that have no tab.

use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};

use crate::domain::{Availability, PersonName, Refusal, Rota, listed};
use crate::engine;
use crate::engine::access::sessions;
use crate::engine::attention::on_call;
use crate::engine::attention::spells::Spell;
use crate::web::view::form::Form;
use crate::web::view::{Icon, Page, Section, Tone, parts};
use crate::web::{Done, Fields, Result, Submission, Visit, cookies};

pub async fn show(visit: Visit) -> Result {
    let person = visit.person();
    let sessions = sessions::of(&visit.engine, person).await?;
    let roles = visit.teams.iter().map(|team| {
        format!("{} {}", if team.approvers.contains(person) { "approve for" } else { "are on" }, team.name)
    });
    let availability = on_call::current(&visit.engine).await?;
    let is_ours = |name: &str| visit.teams.iter().any(|team| team.rota(name).is_some());
    let rotas = Vec::from_iter(visit.config.rotas.iter().filter(|rota| is_ours(rota.name.as_str())));
    let away = Form::new(&visit, "away".into());
    let mut planned = on_call::absences_of(&availability, person);
    planned.retain(|spell| spell.from > visit.now);
    let content = html! {
        div.list {
            div.row {
                (parts::avatar(&visit, person.as_str()))
                span.grow { strong { (person) } small { "You " (listed(roles)) "." } }
            }
        }
        nav.list.narrow aria-label="More sections" {
            @for section in Section::OTHERS {
                @let (name, _, icon) = section.about();
                a.row href=(section.href(&visit)) { (icon) span.grow { strong { (name) } } (Icon::Chevron) }
            }
        }
        @for rota in rotas { (on_call_for(&visit, rota, &availability)) }
        section.composer {
            h2 { "Away" }
            (away.post("/away", html! {
                @if let Some(end) = availability.away_until(person, visit.now) {
                    p { "You are away until " (parts::moment(&visit, end)) ". You are not called, and may still answer." }
                    button.primary name="off" value="yes" { "I am back" }
                } @else {
                    (away.input("for", "While you are away you are not called. When?", "3d, or until Friday"))
                    button { "Set away" }
                    @for spell in &planned { p { "You will be away " (spell.spoken(visit.now, visit.zone())) "." } }
                    @if !planned.is_empty() { button name="off" value="yes" { "Drop these plans" } }
                }
            }))
        }
        section {
            h2 { "Signed in on" }
            div.list {
                @for session in &sessions {
                    div.row {
                        span.grow {
                            strong { (session.device.as_deref().unwrap_or("An unknown device")) }
                            small { (parts::moment(&visit, session.created_at)) " · link from " (session.channel.spoken()) }
                        }
                        @if session.hash == visit.session.hash { (parts::pill(Tone::Active, "This one")) }
                    }
                }
            }
            (Form::new(&visit, "sign-out".into()).post("/account", html! {
                button { "Sign out" }
                button.stop name="everywhere" value="yes" { "Sign out everywhere" }
                p.hint { "Signing out everywhere also ends any sign-in link that you have not used." }
            }))
        }
        p.hint.colophon { "crewline " (env!("CARGO_PKG_VERSION")) " · times are in " (visit.zone().name()) }
    };
    Page::of(&visit, Section::Account, content).respond(&visit).await
}

fn on_call_for(visit: &Visit, rota: &Rota, availability: &Availability) -> Markup {
    let (who, form) = (availability.on_call(rota, visit.now), Form::new(visit, format!("cover-{}", rota.name.key())));
    let is_planned = availability.planned.iter().any(|planned| planned.rota.as_ref() == Some(&rota.name));
    html! {
        section.composer {
            h2 { "On call" }
            div.list { div.row { span.grow {
                strong {
                    @if who == Some(visit.person()) { "You are" } @else { (who.map_or("Nobody", PersonName::as_str)) " is" }
                    " on call for " (rota.name)
                }
                @if let Some((from, next)) = availability.next_change(rota, visit.now) {
                    small { "Next: " (next) ", from " (parts::date(visit, from)) }
                }
            } } }
            @for line in on_call::outlook(availability, rota, visit.now, visit.zone()) { p { (line) } }
            (form.post("/oncall", html! {
                input type="hidden" name="rota" value=(rota.name);
                (form.select("person", "Who stands in?", Some("Choose someone"), &visit.config.stand_ins_for(rota)))
                (form.input("oncall", "When?", "2d, or 18 Jan to 20 Jan"))
                button { "Set stand-in" }
                @if availability.cover(rota, visit.now).is_some() {
                    button name="off" value="yes" { "End the stand-in" }
                } @else if is_planned {
                    button name="off" value="yes" { "Drop the planned stand-ins" }
                }
            }))
        }
    }
}

pub async fn set_cover(sent: Submission) -> Result {
    let done = stand_in(&sent.visit, &sent.form).await;
    sent.answer(done, show).await
}

async fn stand_in(visit: &Visit, form: &Fields) -> engine::Result<Done> {
    let field = |name| form.get(name).unwrap_or_default();
    let rota = visit.teams.iter().find_map(|team| team.rota(field("rota")));
    let rota = rota.ok_or_else(|| Refusal::NotFound("None of your teams has that rota.".into()))?;
    let read = || {
        let person = visit.config.stand_ins_for(rota).into_iter().find(|it| it.as_str() == field("person"));
        let person = person.ok_or_else(|| Refusal::invalid("person", "Choose someone."))?;
        Spell::read("oncall", field("oncall"), visit.now, visit.zone()).map(|spell| (person, spell))
    };
    let cover = form.get("off").is_none().then(read).transpose()?;
    let cover = cover.as_ref().map(|(person, spell)| (person, *spell));
    visit.engine.operate(async |op| on_call::set_cover(op, &visit.actor(), rota, cover).await).await?;
    let toast = cover.map_or(format!("{} follows its schedule.", rota.name), |(person, spell)| {
        format!("{person} stands in {}.", spell.spoken(visit.now, visit.zone()))
    });
    Ok(Done { to: "/account".into(), toast })
}

pub async fn set_away(sent: Submission) -> Result {
    let done = go_away(&sent.visit, &sent.form).await;
    sent.answer(done, show).await
}

async fn go_away(visit: &Visit, form: &Fields) -> engine::Result<Done> {
    let read = || Spell::read("for", form.get("for").unwrap_or_default(), visit.now, visit.zone());
    let spell = form.get("off").is_none().then(read).transpose()?;
    let gaps =
        visit.engine.operate(async |op| on_call::set_away(op, &visit.actor(), visit.person(), spell).await).await?;
    let what = spell.map_or("You are called as usual.".into(), |spell| {
        format!("You won't be called {}.", spell.spoken(visit.now, visit.zone()))
    });
    Ok(Done { to: "/account".into(), toast: [vec![what], gaps].concat().join(" ") })
}

pub async fn sign_out(Submission { visit, form, .. }: Submission) -> Result {
    let sign_out = visit.engine.operate(async |op| match form.get("everywhere") {
        Some(_) => sessions::sign_out_everywhere(op, visit.person()).await,
        None => sessions::sign_out(op, &visit.session).await,
    });
    sign_out.await?;
    Ok((cookies::end_session(), Redirect::to("/")).into_response())
}

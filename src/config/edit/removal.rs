//! Takes a person out of every list that names them.

use toml_edit::{Item, TableLike, Value};

use crate::config::Config;
use crate::domain::{PersonName, match_key};

pub(super) fn remove(root: &mut Item, config: &Config, person: &PersonName) {
    let is_them = |name: &str| match_key(name) == person.key();
    if let Some(people) = table(root, "people") {
        let spelled = people.iter().map(|(name, _)| name.to_owned()).find(|name| is_them(name));
        spelled.and_then(|name| people.remove(&name));
    }
    let strike = |section: &mut dyn TableLike, key| {
        retain(section.get_mut(key), |name| !name.as_str().is_some_and(is_them), |_| true)
    };
    sections(root, "rotas").for_each(|rota| strike(rota, "people"));

    let is_their_chat = |chat: &dyn TableLike| {
        let id =
            |value: &Item| value.as_integer().map(|id| id.to_string()).or(value.as_str().map(|id| id.trim().into()));
        let mut accounts = config.people.get(person).into_iter().flat_map(|person| &person.accounts);
        accounts.any(|(platform, user)| chat.get(platform.key()).and_then(id) == Some(user.to_string()))
    };
    for team in sections(root, "teams") {
        strike(team, "approvers");
        strike(team, "members");
        retain_tables(team.get_mut("chats"), |chat| !is_their_chat(chat));

        let is_theirs_alone = |step: &dyn TableLike| {
            let names = step.get("notify").and_then(Item::as_array);
            names.is_some_and(|names| !names.is_empty() && names.iter().all(|name| name.as_str().is_some_and(is_them)))
        };
        // The step that comes first from now on calls as soon as the old one did.
        let first_wait =
            steps(team).first().filter(|step| is_theirs_alone(**step)).map(|step| step.get("after").cloned());
        retain_tables(team.get_mut("escalation"), |step| !is_theirs_alone(step));
        for (index, step) in steps(team).into_iter().enumerate() {
            strike(step, "notify");
            match (index, &first_wait) {
                (0, Some(Some(wait))) => drop(step.insert("after", wait.clone())),
                (0, Some(None)) => drop(step.remove("after")),
                _ => {}
            }
        }
    }
}

/// The comments that open a file belong to its first table, and would go with that.
pub(super) fn with_heading_of(original: &str, edited: String) -> String {
    let is_blank = |line: &&str| line.trim_start_matches(super::BOM).trim().is_empty();
    let is_remark = |line: &&str| is_blank(line) || line.trim_start_matches([' ', '\u{feff}']).starts_with('#');
    let opening: Vec<_> = original.split_inclusive('\n').take_while(is_remark).collect();
    let heading = opening[..opening.iter().rposition(is_blank).map_or(0, |last| last + 1)].concat();
    match edited.starts_with(&heading) {
        true => edited,
        false => heading + edited.trim_start_matches([' ', '\r', '\n', '\u{feff}']),
    }
}

fn table<'a>(root: &'a mut Item, key: &str) -> Option<&'a mut dyn TableLike> {
    root.as_table_like_mut()?.get_mut(key)?.as_table_like_mut()
}

fn sections<'a>(root: &'a mut Item, key: &str) -> impl Iterator<Item = &'a mut dyn TableLike> {
    table(root, key).into_iter().flat_map(|all| all.iter_mut()).filter_map(|(_, section)| section.as_table_like_mut())
}

fn steps(team: &mut dyn TableLike) -> Vec<&mut dyn TableLike> {
    match team.get_mut("escalation") {
        Some(Item::ArrayOfTables(steps)) => steps.iter_mut().map(|step| step as _).collect(),
        Some(Item::Value(Value::Array(steps))) => {
            steps.iter_mut().filter_map(|step| Some(step.as_inline_table_mut()? as _)).collect()
        }
        _ => Vec::new(),
    }
}

fn retain_tables(list: Option<&mut Item>, keep: impl Fn(&dyn TableLike) -> bool) {
    retain(list, |value| value.as_inline_table().is_none_or(|table| keep(table)), &keep);
}

fn retain(list: Option<&mut Item>, keep_value: impl Fn(&Value) -> bool, keep_table: impl Fn(&dyn TableLike) -> bool) {
    match list {
        Some(Item::ArrayOfTables(tables)) => tables.retain(|table| keep_table(table)),
        Some(Item::Value(Value::Array(values))) => {
            // What stands before an item is the spacing and the comment of the one before it, so the next inherits that.
            while let Some(at) = { values.iter().position(|value| !keep_value(value)) } {
                let prefix = values.remove(at).decor().prefix().cloned().unwrap_or_default();
                match (values.get_mut(at), prefix.as_str().and_then(|prefix| prefix.rsplit_once('\n'))) {
                    (Some(next), _) => next.decor_mut().set_prefix(prefix),
                    (None, Some((comment, _))) => {
                        let closing = values.trailing().as_str().and_then(|end| end.rsplit_once('\n'));
                        values.set_trailing(format!("{comment}\n{}", closing.map_or("", |(_, indent)| indent)));
                    }
                    (None, None) => {}
                }
            }
        }
        _ => {}
    }
}

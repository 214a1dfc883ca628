//! Changes the config file, and leaves the rest of it as its owner wrote it.

mod removal;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use anyhow::Context;
use similar::ChangeTag;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value};

use super::Config;
use crate::domain::{Chat, Id, PersonName, Platform, TeamName, UserId, match_key};
use crate::pagers::Service;

const BOM: &str = "\u{feff}";

pub enum Addition {
    /// Keys of a platform's section.
    Bot(Platform, Vec<(&'static str, String)>),
    Account(PersonName, Platform, UserId),
    Chat(TeamName, Chat),
    Pager(PersonName, Service, String),
    Approver(TeamName, PersonName),
    Member(TeamName, PersonName),
}

/// `choose` sees the file as it is by then.
pub fn add(path: &Path, choose: impl FnOnce(&Config) -> Vec<Addition>) -> anyhow::Result<()> {
    rewrite(path, |text, config| added(text, &choose(config)))
}

pub fn remove_person(path: &Path, person: &PersonName) -> anyhow::Result<()> {
    rewrite(path, |text, config| removed(text, config, person))
}

/// The config that [`remove_person`] would leave.
pub fn without_person(path: &Path, person: &PersonName) -> anyhow::Result<Config> {
    let text = fs::read_to_string(path)?;
    Ok(Config::parse(&removed(&text, &Config::parse(&text, Some(path))?, person)?, Some(path))?)
}

fn removed(text: &str, config: &Config, person: &PersonName) -> anyhow::Result<String> {
    let edited = edited(text, |root| {
        removal::remove(root, config, person);
        Some(())
    })?;
    Ok(removal::with_heading_of(text, edited))
}

/// Replaces the file in one step, and only with a valid config.
fn rewrite(path: &Path, change: impl FnOnce(&str, &Config) -> anyhow::Result<String>) -> anyhow::Result<()> {
    let unwritable = || format!("{} can't be changed", path.display());
    let file = fs::canonicalize(path).with_context(unwritable)?;
    // The folder is locked, since the file is about to be another.
    let folder = File::open(file.parent().unwrap_or(&file)).with_context(unwritable)?;
    folder.lock().with_context(unwritable)?;
    let before = fs::read_to_string(&file).with_context(unwritable)?;
    let after = change(&before, &Config::parse(&before, Some(path))?)?;
    Config::parse(&after, Some(path)).context("the change would spoil the config, so it was not made")?;
    replace(&file, &after).with_context(unwritable)
}

/// The additions by themselves, to be merged in by hand.
pub fn shown(additions: &[Addition]) -> anyhow::Result<String> {
    Ok(added("", additions)?.trim().to_owned())
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    let old = fs::metadata(file)?;
    if old.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    new.write_all(text.as_bytes())?;
    fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(file)?;
    Ok(())
}

pub fn added(text: &str, additions: &[Addition]) -> anyhow::Result<String> {
    edited(text, |root| additions.iter().try_for_each(|addition| apply(root, addition)))
}

fn edited(text: &str, change: impl FnOnce(&mut Item) -> Option<()>) -> anyhow::Result<String> {
    let (bom, text) = text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest));
    let mut document: DocumentMut = text.replace("\r\n", "\n").parse()?;
    change(document.as_item_mut()).context("the config has another shape than expected")?;
    Ok(format!("{bom}{}", with_line_endings_of(text, &document.to_string())))
}

fn apply(root: &mut Item, addition: &Addition) -> Option<()> {
    match addition {
        Addition::Bot(platform, keys) => {
            let section = section(root, &[platform.key()])?;
            keys.iter().try_for_each(|(key, value)| set(section, key, value.into()))
        }
        Addition::Account(person, platform, user) => {
            set(section(root, &["people", person.as_str()])?, platform.key(), id(user.0))
        }
        Addition::Pager(person, service, address) => {
            set(section(root, &["people", person.as_str()])?, service.into(), address.into())
        }
        Addition::Chat(team, chat) => {
            let topic = chat.topic.map(|topic| ("topic", id(topic.0)));
            let keys: InlineTable = [(chat.platform.key(), id(chat.room.0))].into_iter().chain(topic).collect();
            push(section(root, &["teams", team.as_str()])?, "chats", keys.into())
        }
        Addition::Approver(team, person) => {
            push(section(root, &["teams", team.as_str()])?, "approvers", person.as_str().into())
        }
        Addition::Member(team, person) => {
            push(section(root, &["teams", team.as_str()])?, "members", person.as_str().into())
        }
    }
}

fn id(id: Id) -> Value {
    id.as_number().map_or_else(|| id.as_str().into(), Value::from)
}

/// The table at `names`, however the file spells them. What is missing is made.
fn section<'a>(item: &'a mut Item, names: &[&str]) -> Option<&'a mut Item> {
    let Some((name, deeper)) = names.split_first() else { return Some(item) };
    let inline = item.is_inline_table();
    let table = item.as_table_like_mut()?;
    let spelled = table.iter().map(|(key, _)| key).find(|key| match_key(key) == match_key(name)).unwrap_or(name);
    let spelled = spelled.to_owned();
    let mut new = Table::new();
    new.set_implicit(!deeper.is_empty());
    let new = if inline { InlineTable::new().into() } else { Item::Table(new) };
    section(table.entry(&spelled).or_insert(new), deeper)
}

fn set(section: &mut Item, key: &str, mut value: Value) -> Option<()> {
    match section.as_table_like_mut()?.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(section.as_table_like_mut()?.insert(key, value.into())),
    }
    Some(())
}

fn push(section: &mut Item, key: &str, mut value: Value) -> Option<()> {
    let list = section.as_table_like_mut()?.entry(key).or_insert(Array::new().into());
    if let Some(tables) = list.as_array_of_tables_mut() {
        tables.push(value.as_inline_table()?.clone().into_table());
        return Some(());
    }
    let list = list.as_array_mut()?;
    let text = |raw: Option<&toml_edit::RawString>| raw.and_then(|raw| raw.as_str()).unwrap_or_default().to_owned();
    let Some(last) = list.iter_mut().last() else {
        list.push(value);
        return Some(());
    };
    let (before, after) = (text(last.decor().prefix()), text(last.decor().suffix()));
    last.decor_mut().set_suffix("");
    let end = after + &text(Some(list.trailing()));
    match before.rsplit_once('\n') {
        // One item to a line. A comment after the last item stays with it.
        Some((_, indent)) => {
            let (comment, closing) =
                end.rsplit_once('\n').map_or(("", end.clone()), |(comment, closing)| (comment, format!("\n{closing}")));
            value.decor_mut().set_prefix(format!("{comment}\n{indent}"));
            list.set_trailing(closing);
        }
        None => {
            value.decor_mut().set_prefix(" ");
            list.set_trailing(end);
        }
    }
    list.push_formatted(value);
    Some(())
}

/// Unchanged lines keep their own ending, and the others get the first line's.
fn with_line_endings_of(original: &str, edited: &str) -> String {
    let lines: Vec<_> = original.split_inclusive('\n').collect();
    let ending = if lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let plain = original.replace("\r\n", "\n");
    let kept =
        crate::domain::diff::of_lines(&plain, edited).into_iter().filter(|change| change.tag() != ChangeTag::Delete);
    kept.map(|change| match change.old_index().and_then(|index| lines.get(index)) {
        Some(line) => (*line).to_owned(),
        None => change.value().replace('\n', ending),
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::delivery::place::RoomId;

    fn chat() -> Chat {
        Chat { platform: Platform::named("Telegram"), room: RoomId((-7).into()), topic: None }
    }

    fn linked(text: &str) -> String {
        let (team, person): (TeamName, PersonName) = ("my shop".parse().unwrap(), "ana".parse().unwrap());
        let account = Addition::Account(person.clone(), chat().platform, UserId(5.into()));
        let after = added(text, &[account, Addition::Chat(team.clone(), chat())]).unwrap();
        let config = Config::parse(&after, None).unwrap_or_else(|error| panic!("{error}\n{after}"));
        assert!(config.teams[&team].has_chat(&chat()), "{after}");
        assert_eq!(config.account(&person, chat().platform), Some(UserId(5.into())), "{after}");
        after
    }

    #[test]
    fn every_way_to_write_a_table_is_followed() {
        for text in [
            "",
            "[people.Ana]\n[teams.My-Shop]\nchats = []",
            "people = { ana = {} }\nteams = { myshop = { chats = [{ discord = 3 }] } }",
            "people = { ben = {} }\nteams = {}",
            "people.ana.discord = 1\nteams.myshop.quorum = 1",
            "[people]\nben = { telegram = 1 }\n[teams]\nmyshop.open = true",
            "[[teams.myshop.chats]]\ndiscord = 3\n[teams.myshop.agents.coder]",
            "[teams.myshop.agents.coder]\nrole = 'Writes code'",
        ] {
            linked(text);
        }
    }

    #[test]
    fn comments_stay_beside_what_they_are_about() {
        let file = |id, chats| {
            format!("[people.ana]\ntelegram = {id}  # phone\n[teams.myshop]\nchats = [\n{chats}\n] # all\n")
        };
        assert_eq!(
            linked(&file(4, "  { discord = 3 }, # ops")),
            file(5, "  { discord = 3 }, # ops\n  { telegram = -7 },")
        );
        assert_eq!(
            linked(&file(4, "  { discord = 3 } # ops")),
            file(5, "  { discord = 3 }, # ops\n  { telegram = -7 }")
        );
    }

    #[test]
    fn the_byte_order_mark_and_each_line_ending_stay() {
        assert_eq!(
            linked("\u{feff}# Ours\r\n[people.ana]\n\r\n[teams.myshop]\r\n"),
            "\u{feff}# Ours\r\n[people.ana]\ntelegram = 5\r\n\r\n[teams.myshop]\r\nchats = [{ telegram = -7 }]\r\n"
        );
    }
}

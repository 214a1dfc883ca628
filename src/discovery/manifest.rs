//! The Team Roster table of a `team-manifest.md`.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::agent_file::without_extension;

/// In order of preference, since a roster may have both an Agent and a Name column.
const NAME_HEADERS: [&str; 3] = ["agent", "member", "name"];

#[derive(Debug, Default, PartialEq)]
pub struct Roster {
    pub dedicated: Vec<String>,
    /// Members whose type is neither `dedicated` nor `shared`.
    pub unclear: Vec<String>,
}

struct Table {
    under_roster_heading: bool,
    /// The header comes first.
    rows: Vec<Vec<String>>,
}

/// `None` when no table has the two columns.
pub fn roster(text: &str) -> Option<Roster> {
    let tables = tables(text);
    let mut usable: Vec<_> = tables.iter().filter_map(|table| Some((table, columns(table.rows.first()?)?))).collect();
    if usable.iter().any(|(table, _)| table.under_roster_heading) {
        usable.retain(|(table, _)| table.under_roster_heading);
    }
    let mut roster = (!usable.is_empty()).then(Roster::default)?;
    for (table, (name, kind)) in usable {
        for row in &table.rows[1..] {
            let name = member(&row[name]);
            match words(&row[kind]).find(|word| word == "dedicated" || word == "shared").as_deref() {
                _ if name.is_empty() => {}
                Some("dedicated") => roster.dedicated.push(name.into()),
                Some(_) => {}
                None => roster.unclear.push(name.into()),
            }
        }
    }
    Some(roster)
}

pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// The positions of the name and the type.
fn columns(header: &[String]) -> Option<(usize, usize)> {
    let has = |column: usize, wanted: &str| words(&header[column]).any(|word| word.trim_end_matches('s') == wanted);
    let kind = (0..header.len()).find(|column| has(*column, "type"))?;
    let name =
        NAME_HEADERS.iter().find_map(|name| (0..header.len()).find(|column| *column != kind && has(*column, name)))?;
    Some((name, kind))
}

/// The name in a cell such as `🔎 agents/scout.agent.md (lead)`.
pub fn member(cell: &str) -> &str {
    let name = cell.split('(').next().unwrap_or(cell).rsplit('/').next().unwrap_or(cell);
    let is_accent = |c| ('\u{300}'..='\u{36f}').contains(&c);
    without_extension(name.trim_matches(|c: char| !c.is_alphanumeric() && !is_accent(c)))
}

fn tables(text: &str) -> Vec<Table> {
    let (mut tables, mut rows, mut row, mut content) = (Vec::new(), Vec::new(), Vec::new(), String::new());
    let mut roster_level = None;
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. } | Tag::TableCell) => content.clear(),
            Event::Text(text) | Event::Code(text) => content.push_str(&text),
            Event::End(TagEnd::Heading(level)) if roster_level.is_none_or(|roster| level <= roster) => {
                roster_level = words(&content).any(|word| word == "roster").then_some(level);
            }
            Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut content)),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                row.resize(rows.first().map_or(row.len(), Vec::len), String::new());
                rows.push(std::mem::take(&mut row));
            }
            Event::End(TagEnd::Table) => {
                tables.push(Table { under_roster_heading: roster_level.is_some(), rows: std::mem::take(&mut rows) });
            }
            _ => {}
        }
    }
    tables
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    #[test]
    fn only_the_roster_counts_when_there_are_other_tables() {
        let table = |rows| format!("| Name | Agent type | Agent |\n|-|-|-|\n{rows}\n");
        let roster_rows = "| A | 🔒 Dedicated | 🔎 agents/scout.agent.md (lead) |\n| B | shared (was dedicated) | bank |\n| C | tbd | odd |\n| short |";
        let text =
            format!("## Team roster\n### Core\n{}## Former\n{}", table(roster_rows), table("| D | dedicated | gone |"));
        assert_eq!(roster(&text), Some(Roster { dedicated: vec!["scout".into()], unclear: vec!["odd".into()] }));
        assert_eq!(roster("## Team Roster\n- scout: dedicated\n"), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn columns_and_members_are_found_in_any_order_and_markup(
            members in prop::collection::vec(("[a-zé]{1,6}(-[a-z]{1,4})?", any::<bool>()), 0..6),
            order in Just([0, 1, 2]).prop_shuffle(),
            (open, close) in prop::sample::select(vec![("", ""), ("`", "`"), ("**", "**"), ("[", "](a.md)")]),
        ) {
            let line = |cells: [&str; 3]| format!("| {} |\n", order.map(|at| format!("{open}{}{close}", cells[at])).join(" | "));
            let rows = members.iter().map(|(name, own)| line([name, if *own { "DEDICATED" } else { "Shared" }, "dedicated help"]));
            let text = format!("Our team:\n{}|:--|--|--:|\n{}", line(["Agent Name", "TYPE", "Role"]), rows.collect::<String>());
            let dedicated = members.iter().filter(|(_, own)| *own).map(|(name, _)| name.clone()).collect();
            prop_assert_eq!(roster(&text), Some(Roster { dedicated, unclear: Vec::new() }));
        }

        #[test]
        fn a_ragged_table_names_only_members_that_it_holds(rows in r"(\||\n|-|`|\\|é|scout|dedicated| ){0,30}") {
            let found = roster(&format!("| Agent | Type |\n|-|-|\n{rows}")).unwrap();
            prop_assert!(found.dedicated.is_empty() || rows.contains("dedicated"));
            prop_assert!(found.dedicated.iter().all(|name| name.starts_with(char::is_alphanumeric)));
        }
    }
}

//! The audit log as CSV, whose cells a spreadsheet reads as text.

use std::fmt::Display;

use chrono::{SecondsFormat, TimeZone};
use regex::regex;

use super::clean;
use crate::domain::{Event, RequestId};

pub const HEAD: &str = "time,team,kind,by,via,request,title,sha256,text\n";

/// With its line end.
pub fn row(event: &Event, zone: &impl TimeZone<Offset: Display>) -> String {
    let cells: [&str; _] = [
        &event.at.with_timezone(zone).to_rfc3339_opts(SecondsFormat::Secs, false),
        event.team.as_str(),
        &event.kind.to_string(),
        event.by.as_deref().unwrap_or_default(),
        &event.via.to_string(),
        event.request.as_ref().map_or("", RequestId::as_str),
        event.title.as_deref().unwrap_or_default(),
        event.sha256.as_deref().unwrap_or_default(),
        &event.text_in(zone).unwrap_or_default(),
    ];
    cells.map(cell).join(",") + "\n"
}

/// An apostrophe goes before what would be run as a formula, or be turned into a number or a date.
fn cell(text: &str) -> String {
    // Where a spreadsheet splits at semicolons or tabs, a cell also begins after each of those and on each line.
    let formula = regex!(r#"(^|[;\t\n])([ "]*[-=+@＝＋－＠])"#);
    let text = clean(text);
    let text = formula.replace_all(&text, "$1'$2");
    let is_number = !text.is_empty() && !text.contains(|c: char| c.is_alphabetic() && !"eE".contains(c));
    format!("\"{}{}\"", if is_number && !text.starts_with('\'') { "'" } else { "" }, text.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_is_a_formula_a_number_or_two_cells() {
        for (text, written) in [
            ("=SUM(A1)", r#""'=SUM(A1)""#),
            ("\t@cmd", "\"\t'@cmd\""),
            ("Drop;=1+1;", r#""Drop;'=1+1;""#),
            ("-1", r#""'-1""#),
            ("- a list", r#""'- a list""#),
            ("2345e67892", r#""'2345e67892""#),
            ("1/2", r#""'1/2""#),
            ("Say \"hi\",\r\nthen go", "\"Say \"\"hi\"\",\nthen go\""),
            ("", r#""""#),
        ] {
            assert_eq!(super::cell(text), written);
        }
    }
}

//! A rich message's blocks as Markdown. A kind that isn't known still gives its text.

use serde_json::Value;

use super::media::{files_in, location};
use crate::domain::RemoteFile;
use crate::platforms::reading::{joined, list, quoted, text};

/// What is typed around words to give them this style.
pub fn mark(style: &str) -> &'static str {
    match style {
        "bold" => "**",
        "italic" => "__",
        "strikethrough" => "~~",
        "code" => "`",
        _ => "",
    }
}

/// Adds the files that the blocks hold to `files`.
pub fn blocks(blocks: &Value, files: &mut Vec<RemoteFile>) -> String {
    joined(list(blocks).iter().map(|each| block(each, files)), "\n\n")
}

fn block(block: &Value, files: &mut Vec<RemoteFile>) -> String {
    files.extend(files_in(block));
    let inner = blocks(&block["blocks"], files);
    let own = joined([inline(&block["summary"]), inline(block), inner, location(&block["location"])], "\n\n");
    let body = match text(&block["type"]) {
        "heading" => format!("{} {own}", "#".repeat(block["size"].as_u64().unwrap_or(1).clamp(1, 6) as usize)),
        "pre" => format!("```{}\n{own}\n```", text(&block["language"])),
        "divider" => "---".into(),
        "blockquote" | "pullquote" => quoted(&own),
        "list" => joined(list(&block["items"]).iter().map(|each| item(each, files)), "\n"),
        "table" => table(list(&block["cells"])),
        _ => own,
    };
    joined([body, inline(&block["caption"]), inline(&block["caption"]["credit"]), inline(&block["credit"])], "\n")
}

fn item(item: &Value, files: &mut Vec<RemoteFile>) -> String {
    let label = match (text(&item["label"]).trim(), item["value"].as_i64()) {
        (label, _) if label.starts_with(char::is_alphanumeric) && label.ends_with(['.', ')']) => label.into(),
        (label, _) if label.starts_with(char::is_alphanumeric) => format!("{label}."),
        (_, Some(number)) => format!("{number}."),
        _ => "-".into(),
    };
    let tick = match (item["has_checkbox"] == true, item["is_checked"] == true) {
        (false, _) => "",
        (true, false) => "[ ] ",
        (true, true) => "[x] ",
    };
    let indent = format!("\n{}", " ".repeat(label.chars().count() + 1));
    let body = joined(list(&item["blocks"]).iter().map(|each| block(each, files)), "\n");
    format!("{label} {tick}{}", body.replace('\n', &indent))
}

fn table(rows: &[Value]) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let cell = |cell| inline(cell).replace('|', "\\|").replace('\n', " ");
    let mut lines: Vec<_> = rows.iter().map(|row| line(list(row).iter().map(cell).collect())).collect();
    if let Some(head) = rows.first() {
        lines.insert(1, line(vec!["---".into(); list(head).len()]));
    }
    lines.join("\n")
}

fn inline(rich: &Value) -> String {
    match rich {
        Value::String(plain) => plain.clone(),
        Value::Array(pieces) => pieces.iter().map(inline).collect(),
        Value::Object(_) => {
            let words: String =
                ["text", "alternative_text", "expression"].iter().map(|field| inline(&rich[field])).collect();
            match rich["url"].as_str() {
                Some(url) if url != words => format!("[{words}]({url})"),
                _ => format!("{0}{words}{0}", mark(text(&rich["type"]))),
            }
        }
        _ => String::new(),
    }
}

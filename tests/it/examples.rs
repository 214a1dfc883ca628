//! Every config that the project shows is one that works.

use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    glob::glob(&format!("{root}/{folder}/*.{extension}")).unwrap().map(Result::unwrap).collect()
}

/// What `crewline check` has against the file.
fn complaint(config: &Path) -> Option<String> {
    let mut check = Command::new(env!("CARGO_BIN_EXE_crewline"));
    let output = check.env_clear().arg("check").arg("--config").arg(config).output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

/// Each block with its line. Another tool's TOML has more in its info string, as in `toml other`.
fn toml_blocks(page: &str) -> Vec<(usize, String)> {
    let (mut events, mut blocks) = (Parser::new(page).into_offset_iter(), Vec::new());
    while let Some((event, range)) = events.next() {
        if matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) if &*info == "toml") {
            let text = events.by_ref().map_while(|(event, _)| match event {
                Event::Text(text) => Some(text.into_string()),
                _ => None,
            });
            blocks.push((page[..range.start].lines().count() + 1, text.collect()));
        }
    }
    blocks
}

#[test]
fn every_toml_block_in_the_docs_is_a_valid_config() {
    let (file, mut complaints, mut checked) = (tempfile::NamedTempFile::new().unwrap(), Vec::new(), 0);
    for page in [files(".", "md"), files("docs", "md")].concat() {
        for (line, block) in toml_blocks(&std::fs::read_to_string(&page).unwrap()) {
            std::fs::write(&file, block).unwrap();
            complaints
                .extend(complaint(file.path()).map(|complaint| format!("{}:{line}: {complaint}", page.display())));
            checked += 1;
        }
    }
    assert!(checked > 0 && complaints.is_empty(), "of {checked} blocks:\n{}", complaints.concat());
}

#[test]
fn every_config_in_the_config_folder_is_valid() {
    let configs = files("config", "toml");
    assert!(!configs.is_empty());
    assert_eq!(configs.iter().filter_map(|config| complaint(config)).collect::<String>(), "");
}

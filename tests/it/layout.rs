//! The source keeps to the layout that `docs/architecture.md` describes.

use regex::Regex;

const GUIDE: &str = include_str!("../../docs/architecture.md");

/// Each file's path under `src/`, and its text.
fn sources() -> Vec<(String, String)> {
    let root = format!("{}/src/", env!("CARGO_MANIFEST_DIR"));
    let read = |path: std::path::PathBuf| {
        (path.to_str().unwrap().strip_prefix(&root).unwrap().into(), std::fs::read_to_string(&path).unwrap())
    };
    glob::glob(&format!("{root}**/*.rs")).unwrap().map(|path| read(path.unwrap())).collect()
}

/// The folders in the first column of the guide's table under `heading`, from the top.
fn folders_under(heading: &str) -> Vec<&'static str> {
    let rows = GUIDE.split_once(heading).unwrap().1.lines().skip(2).take_while(|line| line.starts_with('|'));
    let cells = rows.map(|row| row.split('|').nth(1).unwrap());
    cells.flat_map(|cell| cell.split('`').filter_map(|word| word.strip_suffix('/'))).collect()
}

/// The names that follow `prefix`, alone or in braces.
fn named_after(prefix: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(&format!(r"{prefix}::(\w+|\{{[^}}]*)")).unwrap();
    let lists = pattern.captures_iter(text).map(|found| found[1].to_owned()).collect::<Vec<_>>().join(",");
    lists.split([',', '{']).map(|name| name.trim().to_owned()).collect()
}

#[test]
fn a_folder_uses_only_those_above_it() {
    let comment = Regex::new("//.*").unwrap();
    for (within, prefix, heading) in [("", "crate", "| In `src/` |"), ("engine/", "engine", "| In `src/engine/` |")] {
        let order = folders_under(heading);
        for (path, text) in sources() {
            let Some((folder, _)) = path.strip_prefix(within).and_then(|rest| rest.split_once('/')) else { continue };
            let rank = order.iter().position(|known| *known == folder).expect("every folder is in the guide");
            let mut used = named_after(prefix, &comment.replace_all(&text, ""));
            if path == format!("{within}{folder}/mod.rs") {
                used.extend(named_after("super", &text));
            }
            let later = used.iter().find(|name| order[rank + 1..].contains(&name.as_str()));
            assert_eq!(later, None, "in {path}");
        }
    }
}

#[test]
fn only_an_adapter_knows_its_platform_and_no_surface_knows_the_store() {
    let prose = Regex::new(r"(?m)^//!.*|after_help = .*").unwrap();
    let platform = Regex::new("(?i)telegram|discord|slack|teloxide|serenity").unwrap();
    for (path, text) in sources() {
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = prose.replace_all(code, "");
        let is_exempt = path.starts_with("platforms/") || path.ends_with("tests.rs");
        assert!(is_exempt || !platform.is_match(&code), "{path} names a platform");
        let is_surface = path.starts_with("web/") || path.starts_with("chat/");
        assert!(!is_surface || !code.contains("store::") && !code.contains(".store."), "in {path}");
        assert!(text.starts_with("//! "), "{path} doesn't say its job");
    }
}

//! Tests of finding agents' files.

use std::fs;

use nix::sys::stat::Mode;
use tempfile::TempDir;

use super::*;

const MANIFEST: &str = "# Wedding\n\n## Team Roster\n| Agent | Type | Role |\n|---|---|---|\n\
    | `venue-scout` | Dedicated | Halls |\n| Pâtisserie Café | dedicated | Cake |\n| The Band | dedicated | Music |\n\
    | finance | shared | Money |\n| no-file | dedicated | |\n";

struct Folder(TempDir);

impl Folder {
    fn with<T: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'static str, T)>) -> Self {
        // Brackets in the folder's own name must not act as a glob.
        let folder = tempfile::Builder::new().prefix("crew [1] ").tempdir().unwrap();
        for (path, content) in files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        Self(folder)
    }

    fn discover(&self, globs: &[&str], exclude: &[&str]) -> Discovery {
        let [globs, exclude] = [globs, exclude].map(|list| list.iter().map(ToString::to_string).collect::<Vec<_>>());
        let (base, checkin) = (self.0.path(), &"Daily Rounds".parse().unwrap());
        discover(&Search { base, globs: &globs, data_dir: Some(&base.join("data")), exclude: &exclude, checkin })
    }

    fn dry_run(&self, globs: &[&str], exclude: &[&str]) -> Vec<String> {
        let Discovery { agents, skipped, problems } = self.discover(globs, exclude);
        let lines = (agents.iter().map(|agent| format!("{} runs", agent.name)))
            .chain(skipped.iter().map(|skipped| format!("{}: {}", skipped.name, skipped.reason)))
            .chain(problems.iter().map(|problem| format!("! {problem}")));
        lines.map(|line| line.replace(&format!("{}/", self.0.path().display()), "")).collect()
    }
}

#[test]
fn each_rule_gives_its_reason_however_the_files_were_saved() {
    let files = [
        ("agents/Wedding-Team.AGENT.md", "Plans it."),
        ("agents/auditor.agent.md", "---\nowner: {{OWNER}}\nRole: \"Utility\"\n---\n"),
        ("agents/bills.agent.md", "---\nrole: utility bill tracker\n---\n"),
        ("agents/daily-rounds.agent.md", ""),
        ("agents/finance.agent.md", "---\nname: Money Manager\n---\n"),
        ("agents/heart-beat.agent.md", ""),
        ("agents/meal_planner.agent.md", ""),
        ("agents/music.agent.md", "---\nname: 🎷 The Band\n---\n"),
        ("agents/pa\u{302}tisserie-cafe\u{301}.agent.md", ""),
        ("agents/steam.agent.md", ""),
        ("agents/templates/blank.agent.md", ""),
        ("agents/test-reload.agent.md", ""),
        ("agents/testament.agent.md", ""),
        ("agents/venue-scout.agent.md", ""),
        ("agents/work-team.agent.md", ""),
        ("data/wedding-team/Team-Manifest.md", MANIFEST),
        ("data/old-team/team-manifest.md", "| Agent | Type |\n|-|-|\n| bills | dedicated |"),
    ];
    for (bom, line_end) in [("", "\n"), ("\u{feff}", "\r\n"), ("\n", "\r")] {
        let folder = Folder::with(files.map(|(path, text)| (path, format!("{bom}{}", text.replace('\n', line_end)))));
        let mut lines = folder.dry_run(&["agents/**/*.agent.md"], &["Heartbeat", "*-planner", "agents/templates/*"]);
        lines.sort();
        let expected = [
            "Wedding-Team: a team agent, which runs on its own schedule",
            "auditor: its role is utility",
            "bills runs",
            "blank: excluded by `agents/templates/*`",
            "daily-rounds: it has the check-in's own name",
            "finance runs",
            "heart-beat: excluded by `Heartbeat`",
            "meal_planner: excluded by `*-planner`",
            "music: dedicated to Wedding-Team",
            "pa\u{302}tisserie-cafe\u{301}: dedicated to Wedding-Team",
            "steam runs",
            "test-reload: a test agent",
            "testament runs",
            "venue-scout: dedicated to Wedding-Team",
            "work-team: a team agent, which runs on its own schedule",
        ];
        assert_eq!(lines, expected);
    }
}

#[test]
fn claude_agents_go_by_their_front_matter_and_others_by_their_file() {
    let folder = Folder::with([
        (".claude/agents/01.md", "---\nname: cook\ndescription: >\n  Plans\n  meals\nemoji: 👩‍🍳\n---\n\nYou cook.\n"),
        (".claude/agents/notes.md", "Our agents"),
        (".github/agents/._gardener.agent.md", "\0"),
        (".github/agents/Cook.agent.md", ""),
        (".github/agents/gardener.agent.md", "---\nname: Head of Grounds\n---\n# 🌱 Garden\n"),
    ]);
    let globs = [".claude/agents/*.md", ".github/agents/*.agent.md", ".github/agents/g*"];
    let skipped =
        ["notes: not an agent: it has no `name` in its front matter", "Cook: .claude/agents/01.md has the same name"];
    assert_eq!(folder.dry_run(&globs, &[]), [["cook runs", "gardener runs"], skipped].concat());
    let [cook, gardener] = &folder.discover(&globs, &[]).agents[..] else { panic!() };
    assert_eq!((cook.emoji.as_deref(), cook.description.as_deref()), (Some("👩‍🍳"), Some("Plans meals")));
    assert_eq!(cook.persona.instructions, "You cook.");
    assert_eq!((gardener.emoji.as_deref(), gardener.persona.id.as_str()), (Some("🌱"), "gardener"));
}

#[test]
fn what_cannot_be_read_is_reported_and_stops_nothing() {
    let folder = Folder::with([
        ("a-team.agent.md", b"\xff".to_vec()),
        ("all.agent.md", Vec::new()),
        ("b-team.agent.md", Vec::new()),
        ("fine.agent.md", Vec::new()),
        ("huge.agent.md", vec![b'x'; 2 << 20]),
        ("open.agent.md", b"---\nrole: test\n".to_vec()),
        ("wide.agent.md", b"\xff\xfe-\0".to_vec()),
        ("data/a/team-manifest.md", b"Members: fine".to_vec()),
        ("data/b-team/team-manifest.md", b"| Agent | Type |\n|-|-|\n| fine | dedicted |".to_vec()),
    ]);
    nix::unistd::mkfifo(&folder.0.path().join("pipe.agent.md"), Mode::S_IRWXU).unwrap();
    std::os::unix::fs::symlink("gone", folder.0.path().join("link.agent.md")).unwrap();
    let expected = [
        "all-agent runs",
        "fine runs",
        "a-team: a team agent, which runs on its own schedule",
        "b-team: a team agent, which runs on its own schedule",
        "! agnets/*.md: no file matches",
        "! data/a/team-manifest.md: no Team Roster table with Agent and Type columns",
        "! data/b-team/team-manifest.md: the Type of fine is neither dedicated nor shared",
        "! huge.agent.md: larger than 1024 KiB",
        "! link.agent.md: No such file or directory (os error 2)",
        "! open.agent.md: its front matter has no closing --- line",
        "! pipe.agent.md: not a regular file",
        "! wide.agent.md: not UTF-8 text. Save it as UTF-8",
    ];
    assert_eq!(folder.dry_run(&["*.agent.md", "agnets/*.md"], &[]), expected);
}

#[test]
fn working_notes_are_read_from_each_agents_folder() {
    let folder = Folder::with([
        ("home/Working.MD", "\u{feff}## Urgent\r\n- Boiler\r\n".as_bytes()),
        ("bank/working.md", b"\xff\xfeA\0"),
        ("idle/core.md", b""),
        ("working.md", b"No one's"),
    ]);
    let (notes, problems) = working_notes(folder.0.path());
    assert_eq!(notes, [WorkingNotes { agent: "home".into(), text: "## Urgent\n- Boiler\n".into() }]);
    assert!(matches!(&problems[..], [only] if only.path.ends_with("bank/working.md")));
    assert_eq!(working_notes(&folder.0.path().join("typo")).1.len(), 1);
}

//! Tests of each runtime's arguments and recorded output.

use proptest::prelude::*;
use serde_json::json;

use super::Runtime::*;
use super::*;
use crate::domain::seeded;
use crate::runner::tests::{answer, job, persona, script, strings};
use crate::runner::{BridgeFiles, Launch, run};

const ALL: [Runtime; 5] = [Claude, Codex, Gemini, Copilot, Openclaw];

macro_rules! recorded {
    ($file:literal) => {
        include_str!(concat!("../../../tests/fixtures/", $file))
    };
}

fn launch(runtime: Runtime, args: &[&str], allow: &[&str]) -> Launch {
    Launch::Runtime { runtime, args: strings(args), allow: strings(allow), program: Some("./cli".into()) }
}

/// Runs the job against a stand-in for the CLI, and returns the lines of its arguments and its stdin.
async fn given(job: Job) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    script(folder.path(), "cli", "#!/bin/sh\nprintf %s \"$*\" >args; cat >stdin\n");
    assert_eq!(answer(Job { cwd: folder.path().into(), ..job }).await, "failed: empty output");
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    (read("args"), read("stdin"))
}

async fn replay(runtime: Runtime, stdout: &str, stderr: &str, exit: u8) -> Result<Answer, String> {
    let folder = tempfile::tempdir().unwrap();
    script(folder.path(), "cli", &format!("#!/bin/sh\nprintf %s \"$OUT\"; printf %s \"$ERR\" >&2; exit {exit}\n"));
    let env = vec![("OUT".into(), stdout.into()), ("ERR".into(), stderr.into())];
    let job = Job { cwd: folder.path().into(), env, ..job(launch(runtime, &[], &[])) };
    run(job, &mut None, std::future::pending()).await.map_err(|failure| failure.to_string())
}

fn success(runtime: Runtime, text: &str) -> String {
    match runtime {
        Claude => json!([{ "type": "system" }, { "type": "result", "subtype": "success", "result": text }]).to_string(),
        Codex => {
            let message = json!({ "type": "item.completed", "item": { "type": "agent_message", "text": text } });
            format!(
                "{}\n{message}\n{}",
                json!({ "type": "error", "message": "Retrying" }),
                json!({ "type": "turn.completed" })
            )
        }
        Gemini => format!("{:#}", json!({ "response": text, "stats": {} })),
        Copilot => {
            let message = json!({ "type": "assistant.message", "data": { "content": text } });
            format!("{message}\n{}", json!({ "type": "result", "exitCode": 0 }))
        }
        Openclaw => format!("{:#}", json!({ "ok": true, "status": "ok", "final": text })),
    }
}

#[test]
fn a_runtime_is_named_in_any_case_and_needs_its_program() {
    let runtime = serde_json::from_value(json!("OpenClaw")).unwrap();
    assert_eq!(Launch::Runtime { runtime, args: vec![], allow: vec![], program: None }.program(), Some("openclaw"));
    assert!(serde_json::from_value::<Runtime>(json!("cursor")).unwrap_err().to_string().contains("use claude, codex"));
}

#[tokio::test]
async fn no_preset_lifts_a_safeguard_or_shows_the_prompt_or_token_in_its_arguments() {
    for runtime in ALL {
        let env = vec![("CREWLINE_TOKEN".into(), "CANARY".into())];
        let (args, stdin) = given(Job { env, ..job(launch(runtime, &["--model", "m-{agent}"], &["extra"])) }).await;
        assert!(args.contains("--model m-cook") && stdin.starts_with("Any news?"), "{args}");
        for word in ["danger", "yolo", "bypass", "allow-all", "skip-trust", "full-auto", "Any news", "CANARY"] {
            assert!(!args.contains(word), "{args}");
        }
    }
}

#[tokio::test]
async fn only_a_grant_lets_an_agent_write() {
    let args = async |runtime, args, allow| given(job(launch(runtime, args, allow))).await.0;
    for (allow, is_asked) in [(vec![], true), (strings(&["Edit"]), false)] {
        let task = RuntimeJob { job: &job(launch(Claude, &[], &[])), args: &[], allow: &allow };
        let settings: Value = file_after("--settings", &claude::invocation(&task).unwrap()).parse().unwrap();
        assert_eq!(settings["permissions"]["ask"].as_array().unwrap().contains(&json!("Write")), is_asked);
    }
    assert!(args(Codex, &[], &["handoff"]).await.contains(r#"enabled_tools=["add_task","notify","handoff"]"#));
    assert!(args(Codex, &[], &[]).await.contains(r#"extends = ":read-only""#));
    assert!(args(Codex, &[], &["workspace-write"]).await.contains(r#"extends = ":workspace""#));
    assert!(!args(Codex, &["--sandbox=workspace-write"], &[]).await.contains("read-only"));
}

fn file_after(flag: &str, invocation: &Invocation) -> String {
    std::fs::read_to_string(invocation.args.iter().skip_while(|arg| *arg != flag).nth(1).unwrap()).unwrap()
}

#[test]
fn claude_gets_each_rule_whole_and_keeps_the_users_own_settings() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("own")).unwrap();
    let own = json!({"model": "opus", "permissions": {"deny": ["Read(/keys)"]}});
    std::fs::write(folder.path().join("own/s.json"), format!("\u{feff}{own}")).unwrap();
    let (job, root) = (Job { cwd: folder.path().into(), ..job(launch(Claude, &[], &[])) }, folder.path().display());
    let allow = strings(&[r#"Bash(echo "x) Bash (y")"#, "Edit(/src/**)", "Bash(/bin/ls)"]);
    for (args, base) in [(["--settings", "own/s.json"], "/own"), (["-v", &format!("--settings={own}")], "")] {
        let invocation = claude::invocation(&RuntimeJob { job: &job, args: &strings(&args), allow: &allow }).unwrap();
        assert_eq!(invocation.args.join(" ").matches("--settings").count(), 1);
        assert!(!invocation.args.iter().any(|arg| arg.contains("Bash")));
        let settings: Value = file_after("--settings", &invocation).parse().unwrap();
        let rules = json!([allow[0], format!("Edit(/{root}/src/**)"), allow[2]]);
        assert_eq!(json!(settings["permissions"]["allow"].as_array().unwrap()[2..]), rules);
        assert_eq!(settings["permissions"]["deny"], json!([format!("Read(/{root}{base}/keys)")]));
        assert_eq!(settings["model"], "opus");
    }
}

#[test]
fn a_rule_that_a_runtime_would_cut_at_a_comma_is_refused() {
    let is_taken = |runtime: Runtime, rule| runtime.check_allowed(&strings(&[rule])).is_ok();
    assert!(!is_taken(Gemini, "run_shell_command(echo a,run_shell_command,b)") && is_taken(Gemini, "write_file"));
    assert!(!is_taken(Copilot, "shell(echo (x),shell,(y))") && is_taken(Copilot, "shell(cut -d,)"));
}

#[test]
fn the_runtimes_are_kept_from_the_bridges_files() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let [state, config] = ["state", "team.toml"].map(|name| root.join(name));
    std::fs::create_dir(&state).and_then(|()| std::fs::write(&config, "")).unwrap();
    let bridge_files = BridgeFiles::new(Some(state.clone()), Vec::new(), Some(config.clone()));
    let job = Job { cwd: root, bridge_files, ..job(launch(Claude, &[], &[])) };
    let of = |runtime: Runtime| runtime.invocation(&RuntimeJob { job: &job, args: &[], allow: &[] }).unwrap();
    let (state, config) = (state.display(), config.display());

    let rules = &file_after("--settings", &of(Claude)).parse::<Value>().unwrap()["permissions"];
    let denied = [format!("Read(/{state}/**)"), format!("Edit(/{state}/**)"), format!("Edit(/{config})")];
    assert_eq!((&rules["deny"], &rules["ask"][0]), (&json!(denied), &json!("Bash(crewline login *)")));
    let codex = of(Codex).args.join(" ");
    assert!(codex.contains(&format!(r#""{state}" = "deny", "{config}" = "read""#)) && !codex.contains("--sandbox"));
    for rule in [format!("read({state})"), format!("read({state}/**)"), format!("write({config})")] {
        assert!(of(Copilot).args.contains(&format!("--deny-tool={rule}")), "{rule}");
    }
    let policy: Value = toml::from_str(&file_after("--admin-policy", &of(Gemini))).unwrap();
    let denies = |rule: usize, path: &str| {
        let pattern = regex::Regex::new(policy["rule"][rule]["argsPattern"].as_str().unwrap()).unwrap();
        pattern.is_match(&json!({"file_path": path}).to_string())
    };
    assert!(denies(0, "./state/admin.token") && denies(0, &state.to_string()) && denies(1, "team.toml"));
    assert!(!denies(0, "src/state/mod.rs") && !denies(0, "states") && !denies(0, "team.toml"));
}

#[test]
fn openclaw_gets_narrowed_settings_without_the_token_for_the_length_of_the_run() {
    let job = Job { env: vec![("CREWLINE_TOKEN".into(), "CANARY".into())], ..job(launch(Openclaw, &[], &[])) };
    let invocation = openclaw::invocation(&RuntimeJob { job: &job, args: &[], allow: &strings(&["write"]) }).unwrap();
    let file = invocation.args.last().unwrap().clone();
    let settings: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    assert_eq!(settings["tools"]["allow"], json!(["crewline__add_task", "crewline__notify", "write", "read"]));
    assert_eq!(settings["mcp"]["servers"]["crewline"]["env"], json!({ "CREWLINE_TOKEN": "${CREWLINE_TOKEN}" }));
    drop(invocation);
    assert!(!Path::new(&file).exists());
}

#[tokio::test]
async fn a_runtime_loads_its_own_agent_files_and_is_told_the_others() {
    for (runtime, file, loads) in [
        (Claude, "/home/.claude/agents/food/x.md", true),
        (Claude, "/home/.github/agents/chef.agent.md", false),
        (Copilot, "/home/.github/agents/chef.agent.md", true),
        (Copilot, "/home/agents/chef.agent.md", false),
        (Codex, "/home/.claude/agents/x.md", false),
        (Gemini, "/home/.claude/agents/x.md", false),
        (Openclaw, "/home/.claude/agents/x.md", false),
    ] {
        let (args, stdin) = given(Job { persona: persona(file), ..job(launch(runtime, &[], &[])) }).await;
        assert_eq!(
            (args.contains("--agent chef"), stdin.starts_with("You cook.")),
            (loads, !loads),
            "{runtime:?} {file}"
        );
    }
}

#[tokio::test]
async fn recorded_claude_runs_are_read() {
    let said = replay(Claude, recorded!("claude/result.success.json"), "", 0).await.unwrap();
    let cost = super::cost_in(recorded!("claude/result.success.json"));
    assert_eq!((said.text.as_str(), cost.map(|usd| (usd * 1e6).round())), ("First answer", Some(140.0)));
    assert_eq!(replay(Claude, recorded!("claude/result.tool-denied.json"), "", 0).await.unwrap().denied, ["Bash"]);
    for (stdout, exit, cause) in [
        (recorded!("claude/result.api-error-400.json"), 1, "API Error: 400 Scripted failure"),
        (recorded!("claude/result.max-turns.json"), 1, "Reached maximum number of turns (1)"),
        (recorded!("claude/result.deferred.json"), 0, "a hook deferred one of its tool calls"),
    ] {
        assert_eq!(replay(Claude, stdout, "", exit).await.unwrap_err(), cause);
    }
}

#[tokio::test]
async fn recorded_runs_of_the_other_runtimes_are_read() {
    for (runtime, stdout, denied) in [
        (Codex, recorded!("codex/tools.jsonl"), vec![]),
        (Gemini, recorded!("gemini/tools.json"), vec![]),
        (Copilot, recorded!("copilot/tools.jsonl"), vec!["bash", "create"]),
        (Openclaw, recorded!("openclaw/tools.json"), vec![]),
    ] {
        let expected = Answer { denied: strings(&denied), ..Answer::saying("STATUS: nothing") };
        assert_eq!(replay(runtime, stdout, "", 0).await, Ok(expected));
    }
    for (runtime, stdout, stderr, cause) in [
        (Codex, recorded!("codex/api-error.jsonl"), "", "Scripted failure"),
        (Gemini, "", recorded!("gemini/api-error.stderr.json"), "Scripted failure"),
        (Copilot, recorded!("copilot/api-error.jsonl"), "", "400 Scripted failure"),
        (Openclaw, recorded!("openclaw/api-error.json"), "", "LLM request failed: provider rejected"),
    ] {
        let failure = replay(runtime, stdout, stderr, 1).await.unwrap_err();
        assert!(failure.starts_with(cause), "{failure}");
    }
}

#[test]
fn gemini_cannot_plan_its_way_to_approving_everything() {
    let invocation =
        gemini::invocation(&RuntimeJob { job: &job(launch(Gemini, &[], &[])), args: &[], allow: &[] }).unwrap();
    let policy: Value = toml::from_str(&file_after("--admin-policy", &invocation)).unwrap();
    assert_eq!(policy["rule"][0]["decision"], "deny");
    assert_eq!(policy["rule"][0]["toolName"], json!(["enter_plan_mode", "exit_plan_mode"]));
}

#[tokio::test]
async fn a_bad_exit_plain_text_or_an_empty_answer_is_never_a_success() {
    for runtime in ALL {
        let failure = async |stdout: &str, stderr, exit| replay(runtime, stdout, stderr, exit).await.unwrap_err();
        assert_eq!(failure(&success(runtime, "All clear"), "crashed", 2).await, "exit 2: crashed");
        assert_eq!(failure("Please log in", "", 0).await, "output in an unknown form: Please log in");
        assert_eq!(failure(&success(runtime, " "), "", 0).await, "empty output");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_answer_survives_chatter_and_crlf(text in "(?s).{0,40}", chatter in r"(\[warn\] |\{|\x22|é|\n|ok){0,6}") {
        for runtime in ALL {
            let stdout = format!("Note: {chatter}!\n{}\nNote: {chatter}", success(runtime, &text)).replace('\n', "\r\n");
            prop_assert_eq!(runtime.read(&stdout, ""), Some(Ok(Answer::saying(&text))));
        }
    }

    #[test]
    fn output_that_was_cut_short_is_no_answer(text in "[a-z ]{0,20}", cut in any::<prop::sample::Index>()) {
        for runtime in ALL {
            let stdout = success(runtime, &text);
            prop_assert!(!matches!(runtime.read(&stdout[..cut.index(stdout.len())], ""), Some(Ok(_))));
        }
    }
}

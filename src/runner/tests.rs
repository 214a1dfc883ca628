//! Tests of starting an agent and reading its answer.

use std::path::Path;

use super::*;

pub fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

/// A shell writes it: a file that this process held open could not be run while another test's child inherits it.
pub fn script(folder: &Path, name: &str, text: &str) {
    let write = ["-c", r#"printf %s "$2" > "$1" && chmod +x "$1""#, "sh", name, text];
    assert!(std::process::Command::new("sh").args(write).current_dir(folder).status().unwrap().success());
}

pub fn job(launch: Launch) -> Job {
    let (agent, prompt) = ("cook".parse().unwrap(), "Any news?".into());
    Job { prompt, ..Job::new(launch, agent, std::env::temp_dir()) }
}

pub fn persona(file: &str) -> Option<Persona> {
    Some(Persona { id: "chef".into(), file: file.into(), instructions: "You cook.".into() })
}

pub async fn answer(job: Job) -> String {
    run(job, &mut None, std::future::pending())
        .await
        .map_or_else(|failure| format!("failed: {failure}"), |answer| answer.text)
}

fn command(argv: &[&str]) -> Job {
    job(Launch::Command { argv: strings(argv) })
}

#[tokio::test]
async fn the_prompt_arrives_on_stdin_or_in_its_argument_and_stays_text() {
    let prompt = "$(echo no) `echo no`; {agent} 'é\"";
    assert_eq!(answer(Job { prompt: prompt.into(), ..command(&["cat"]) }).await, prompt);
    let both = command(&["sh", "-c", r#"printf '%s|%s|' "$1" "$2"; cat"#, "sh", "{agent}", "{prompt}"]);
    assert_eq!(answer(Job { prompt: prompt.into(), ..both.clone() }).await, format!("cook|{prompt}|"));
    assert_eq!(answer(Job { persona: persona("chef.agent.md"), ..both }).await, "chef|Any news?|");
}

#[tokio::test]
async fn a_prompt_larger_than_a_pipe_may_be_echoed_or_ignored() {
    let prompt = "x".repeat(TEXT_BYTES);
    assert_eq!(answer(Job { prompt: prompt.clone(), ..command(&["cat"]) }).await, prompt);
    assert_eq!(answer(Job { prompt, ..command(&["echo", "fine"]) }).await, "fine");
}

#[tokio::test]
async fn an_agent_has_its_own_token_but_cannot_print_it() {
    let env = vec![("CREWLINE_TOKEN".into(), format!("crew_{}", "ab".repeat(24)))];
    let printing = |script| Job { env: env.clone(), ..command(&["sh", "-c", script]) };
    assert_eq!(answer(printing("echo $CREWLINE_TOKEN")).await, "[redacted]");
    assert_eq!(answer(printing("echo $CREWLINE_TOKEN >&2; exit 1")).await, "failed: exit 1: [redacted]");
}

#[tokio::test]
async fn each_way_to_fail_has_its_cause() {
    let scripts = [
        ("echo All clear; echo no disk >&2; exit 3", "failed: exit 3: no disk"),
        ("echo Please log in; exit 1", "failed: exit 1: Please log in"),
        (r"printf ' \n\033[0m\n'", "failed: empty output"),
        ("kill -KILL $$", "failed: killed by SIGKILL"),
        ("yes", "failed: more than 256 KiB of output"),
        (r"printf '\357\273\277caf\351\r\nopen\r\n'", "caf\u{fffd}\nopen"),
    ];
    for (script, expected) in scripts {
        assert_eq!(answer(command(&["sh", "-c", script])).await, expected);
    }
}

#[tokio::test]
async fn a_program_that_cannot_start_says_what_to_mend() {
    let folder = tempfile::tempdir().unwrap();
    script(folder.path(), "good.sh", "#!/bin/sh\necho ran\n");
    script(folder.path(), "crlf.sh", "#!/bin/sh\r\necho ran\r\n");
    std::fs::write(folder.path().join("plain.sh"), "#!/bin/sh\n").unwrap();
    let start = |program| answer(Job { cwd: folder.path().into(), ..command(&[program]) });
    assert_eq!(start("./good.sh").await, "ran");
    assert_eq!(start("good.sh").await, "failed: good.sh was not found");
    assert_eq!(start("./plain.sh").await, "failed: could not start ./plain.sh: it is not executable (chmod +x)");
    assert!(start("./crlf.sh").await.ends_with("ends in CRLF"));
    let homeless = Job { cwd: "/no/such".into(), ..command(&["cat"]) };
    assert_eq!(answer(homeless).await, "failed: could not start cat: there is no folder /no/such");
    let long = Job { prompt: "x".repeat(4 << 20), ..command(&["echo", "{prompt}"]) };
    assert!(answer(long).await.ends_with("pass it on stdin"));
}

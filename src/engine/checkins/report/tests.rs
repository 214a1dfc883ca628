//! Tests of reading a check-in's report.

use proptest::prelude::*;

use super::*;
use crate::domain::seeded;

const QUIET: &str = "STATUS: nothing\nURGENT_SENT: no\nTASKS_CREATED: none\nREPORT: All clear.";
const NEWS: &str = "STATUS: updates\nURGENT_SENT: yes\nTASKS_CREATED: Order oil\nREPORT: The tank is at 8%.";

fn read(reply: &str) -> Report {
    Report::read(reply, &[])
}

/// The ways in which models dress up the four lines.
fn dressings(reply: &str) -> Vec<String> {
    let each = |dress: fn(&str, &str) -> String| {
        let lines = reply.lines().filter_map(|line| line.split_once(": "));
        lines.map(|(label, value)| dress(label, value)).collect::<Vec<_>>().join("\n")
    };
    let json = format!("{{{}}}", each(|label, value| format!("{label:?}: {value:?}")).replace('\n', ",\n"));
    vec![
        reply.into(),
        format!("\u{feff}{}\r\n\r\n", reply.replace('\n', "\r\n")),
        reply.replace('\n', ", "),
        reply.replace('\n', " | "),
        each(|label, value| format!("{}: {value}", label.to_lowercase().replace('_', " "))).replace('\n', ", "),
        each(|label, value| format!("**{label}:** {value}")),
        each(|label, value| format!("- **{label}**: {value}")),
        each(|label, value| format!("1. `{label}`: {value}")),
        each(|label, value| format!("**{label}: {value}**")),
        each(|label, value| format!("## {label}\n\n{value}\n")),
        each(|label, value| format!("| {label} | {value} |")),
        format!("I went through the house for urgent items.\n\n{reply}\n\nLet me know if you need anything else!"),
        format!("Sure, one moment.\n```text\n{reply}\n```\nThe kettle is on."),
        format!("Here it is:\n```json\n{json}\n```"),
        json,
    ]
}

#[test]
fn a_quiet_reply_is_quiet_however_it_is_dressed() {
    let quiet = Report { verdict: Verdict::Quiet, urgent_sent: false, tasks_created: vec![], text: String::new() };
    for reply in dressings(QUIET) {
        assert_eq!(read(&reply), quiet, "{reply}");
    }
}

#[test]
fn news_reads_the_same_however_it_is_dressed() {
    let text = "The tank is at 8%.".into();
    let news = Report { verdict: Verdict::News, urgent_sent: true, tasks_created: vec!["Order oil".into()], text };
    for reply in dressings(NEWS) {
        assert_eq!(read(&reply), news, "{reply}");
    }
}

#[test]
fn nothing_to_report_does_not_leak() {
    for reply in [
        "**STATUS: Nothing**",
        "status: nothing.",
        "All clear\n\n\n",
        "✅ Nothing new to report today.",
        "HEARTBEAT_OK",
        "I checked the mail and the calendar. All clear, no action needed.",
        "STATUS: [nothing]\nURGENT_SENT: [no]\nTASKS_CREATED: []\nREPORT: [\"All clear.\"]",
        "STATUS: nothing (no changes)\nURGENT_SENT: no - nothing urgent\nTASKS_CREATED:\n- None\nREPORT:",
        "STATUS: nothing\nREPORT:\n- No new invoices or receipts.\n- Backups are healthy; no errors found.",
        "REPORT: All clear — the queue looks normal.",
        "STATUS: updates\nREPORT: All clear.",
        "Nothing is overdue, so I did not send an alert.\nSTATUS: nothing\nREPORT: No bills due today.",
        "I looked but found nothing.\nSTATUS: no updates",
        r#"{"status": "nothing", "urgentSent": false, "tasksCreated": [], "report": null, "error": null}"#,
        r#"{"status": "ok"}"#,
    ] {
        assert_eq!(read(reply).verdict, Verdict::Quiet, "{reply}: {:?}", read(reply));
    }
}

#[test]
fn real_news_is_not_swallowed() {
    for (reply, kept) in [
        ("The parcel arrives at four.", "parcel"),
        ("Done.", "Done"),
        ("The migration is healthy.", "migration"),
        ("All clear except the cellar, which is wet.", "cellar"),
        ("Not all clear", "Not"),
        ("All clear.\nThe landlord rang.", "landlord"),
        ("Nothing was backed up last night.", "backed up"),
        ("No response from the server.", "server"),
        ("Invoice 12 was paid.\nStatus: OK", "Invoice"),
        ("STATUS: error", "error"),
        ("STATUS: OK, but the gate is open\nREPORT: All clear.", "gate"),
        ("STATUS: nothing\nREPORT: No new mail. Two bills are due today.", "bills"),
        ("STATUS: nothing works", "works"),
        ("STATUS: nothing, but the gate is open", "gate"),
        ("STATUS: nothing\nREPORT: The lease ends on Friday.", "lease"),
        ("STATUS: nothing\nREPORT: All clear. The printer is not OK.", "printer"),
        ("STATUS: nothing\nREPORT: All clear.\n\nThe dentist now wants you at three.", "dentist"),
        ("I couldn't open the calendar.\nSTATUS: nothing\nREPORT: All clear.", "calendar"),
        ("STATUS: nothing\nSTATUS: updates", "updates"),
        ("STATUS: updates\nREPORT: The site is healthy.", "site"),
        ("STATUS: updates\nREPORT:\n- Status: nothing\n- Report: due Friday", "Report: due"),
        ("The parcel came.\nSTATUS: updates\nREPORT: none", "parcel"),
        ("STATUS: updates", "no details"),
        ("STATUS: updates\nREPORT: The probe says {\"status\": \"nothing\"}", "probe"),
        (r#"{"status": "ok", "tank": "8%"}"#, "tank: 8%"),
        (r#"{"status": "nothing", "report": "The lease en"#, "lease"),
        ("Rien à signaler, sauf la fuite.", "fuite"),
        ("🔴", "🔴"),
    ] {
        let report = read(reply);
        assert!(report.verdict == Verdict::News && report.text.contains(kept), "{reply}: {report:?}");
    }
}

#[test]
fn a_task_or_an_alert_is_news_whatever_the_status_says() {
    for reply in [QUIET.replace("none", "Order oil"), QUIET.replace(": no\n", ": Yes (the tank)\n")] {
        let report = read(&reply);
        assert_eq!((report.verdict, report.text.as_str()), (Verdict::News, ""), "{reply}");
    }
}

#[test]
fn tasks_are_read_from_any_kind_of_list() {
    for reply in [
        "TASKS_CREATED: Order oil; Book the sweep",
        "TASKS_CREATED: [Order oil, Book the sweep]",
        "TASKS_CREATED: [\"Order oil\", \"Book the sweep\"]",
        "TASKS_CREATED:\n  1. Order oil\n  2. Book the sweep",
        "TASKS_CREATED: 2\n- Order oil\n- Book the sweep",
        r#"{"tasks_created": ["Order oil", {"title": "Book the sweep"}]}"#,
    ] {
        assert_eq!(read(reply).tasks_created, ["Order oil", "Book the sweep"], "{reply}");
    }
}

#[test]
fn saying_nothing_at_all_is_not_all_clear() {
    for reply in ["", " \r\n", "\u{feff}", "```text\n```", "{}", "STATUS:\nREPORT:", "URGENT_SENT: no"] {
        assert_eq!(read(reply).verdict, Verdict::Empty, "{reply:?}");
    }
}

#[test]
fn routine_patterns_quiet_a_report_only_when_every_line_matches() {
    let routine = [Regex::new(r"^Tank at \d\d%$").unwrap(), Regex::new("pump ran").unwrap()];
    let verdict = |reply| Report::read(reply, &routine).verdict;
    assert_eq!(verdict("STATUS: updates\nREPORT:\n- Tank at 60%\n\n- The pump ran"), Verdict::Quiet);
    assert_eq!(verdict("Tank at 60%"), Verdict::Quiet);
    assert_eq!(verdict("STATUS: updates\nREPORT:\n- Tank at 6%\n- The pump ran"), Verdict::News);
    assert_eq!(verdict("TASKS_CREATED: Order oil\nREPORT: Tank at 60%"), Verdict::News);
}

#[test]
fn words_on_the_line_of_a_fence_count() {
    assert_eq!(read("```STATUS: nothing\n```").verdict, Verdict::Quiet);
    assert_eq!(read(&format!("```{NEWS}\n```")), read(NEWS));
    for reply in ["```The pump failed\n```".into(), format!("``` The pump failed\n{QUIET}\n```")] {
        let report = read(&reply);
        assert!(report.verdict == Verdict::News && report.text.contains("The pump failed"), "{report:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn trouble_gets_through_wherever_it_stands(
        around in prop::array::uniform2(
            "((- |\\*\\*)?(STATUS:|REPORT:|TASKS_CREATED: none|URGENT_SENT: no|```|é|\\{)?( nothing| All clear.| updates)?\n){0,5}",
        ),
    ) {
        let report = read(&format!("{}The pump failed\n{}", around[0], around[1]));
        prop_assert!(report.verdict == Verdict::News && report.text.contains("The pump failed"), "{report:?}");
    }

    #[test]
    fn line_endings_change_nothing(reply in "(STATUS|report|TASKS_CREATED|[:*|{}\" é\u{a0}-]|```|none|1\\.|\n){0,16}") {
        prop_assert_eq!(read(&reply.replace('\n', "\r\n")), read(&reply));
    }
}

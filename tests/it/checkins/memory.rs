//! What a check-in remembers from run to run, and briefings.

use super::*;
use crate::bridge::{ANA, MINUTE};

#[tokio::test(flavor = "multi_thread")]
async fn an_unchanged_bill_rings_once_a_day_and_makes_one_task() {
    let says = |amount| {
        format!(
            "'{CREWLINE}' task add 'Pay the bill' >&2\nprintf 'STATUS: updates\\nTASKS_CREATED: Pay the bill\\nREPORT: The bill is {amount} euros'"
        )
    };
    let bridge = rounds("every = '1h'\nrecovery = { after = 0 }", &[("bills", &says(84))]).start().await;
    for _ in 0..16 {
        next_hour(&bridge).await;
    }
    assert_eq!(digests(&bridge).await.len(), 1);
    assert_eq!(bridge.admin().get("/v1/teams/shop/tasks").await.items().len(), 1);
    let history = bridge.run("checkin history rounds").await.stdout;
    assert!(
        history.contains("only news that was already reported") && history.contains("its news is unchanged"),
        "{history}"
    );
    let prompt = bridge.read("bills.prompt");
    assert!(prompt.contains("> The bill is 84 euros") && prompt.contains(": Pay the bill\n"), "{prompt}");

    bridge.write("bills.says", &says(85));
    assert_eq!(next_hour(&bridge).await["state"], "reported");
    for _ in 0..23 {
        assert_eq!(next_hour(&bridge).await["agents"][0]["result"], "quiet");
    }
    assert_eq!(next_hour(&bridge).await["state"], "reported");
    assert_eq!(run(&bridge).await["state"], "reported");
}

#[tokio::test(flavor = "multi_thread")]
async fn repeats_lead_to_recovery_mode_and_urgent_news_is_always_repeated() {
    let bridge = rounds("every = '1h'", &[("disk", "echo 'The disk is 80% full'")]).start().await;
    for _ in 0..5 {
        next_hour(&bridge).await;
    }
    assert_eq!(states(&bridge).await, ["reported", "all_clear", "all_clear", "all_clear", "recovery"]);
    bridge.write("disk.says", "printf 'URGENT_SENT: yes\\nREPORT: The disk is full'");
    for _ in 0..2 {
        assert_eq!(next_hour(&bridge).await["state"], "reported");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn mail_from_people_is_in_each_prompt_until_a_run_succeeds() {
    let bridge = rounds("prompt = \"Before\\n{memory}\\nAfter\"", &[("bills", "exit 1")]).start().await;
    bridge.telegram.command(ANA, bridge.telegram.room, "/tell bills I paid {agent} today").await;
    for (says, is_told) in [("exit 1", true), (QUIET, true), (QUIET, false)] {
        bridge.write("bills.says", says);
        run(&bridge).await;
        let prompt = bridge.read("bills.prompt");
        assert_eq!(prompt.contains("\n> I paid {agent} today\nAfter"), is_told, "{prompt}");
    }
    assert_eq!(bridge.agent("bills").inbox().await.len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_outlives_its_run_and_the_answer_is_in_the_next_prompt() {
    let says = format!("'{CREWLINE}' ask 'Renew the lease?' --option Renew");
    let bridge = rounds("", &[("flat", &says)]).start().await;
    let (side, running) = (&bridge.discord, start(&bridge, false).await);
    let card = side.wait_for_text("Renew the lease?").await;
    bridge.clock.advance(3 * MINUTE);
    let part = ended(&bridge, &running).await["agents"][0].clone();
    assert_eq!((&part["result"], &part["question"]), (&json!("waiting"), &json!("Renew the lease?")));
    assert_eq!(digests(&bridge).await.len(), 0);

    assert!(side.tap(ANA, &card, "Renew").await.text.contains("on its way"));
    assert_eq!(bridge.agent("flat").inbox().await[0]["text"], "Renew");
    bridge.write("flat.says", QUIET);
    run(&bridge).await;
    let prompt = bridge.read("flat.prompt");
    assert!(prompt.contains("Mail from ana on \"Renew the lease?\"") && prompt.contains("> Renew\n"), "{prompt}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_briefing_has_its_title_and_its_lines_and_always_comes() {
    let keys = "every = '1h'\ntitle = 'Morning briefing'\nalways = true\nlines = 7";
    let bridge = rounds(keys, &[("diary", "seq -f '- Meeting %g' 8")]).start().await;
    for says in ["seq -f '- Meeting %g' 8"; 2].into_iter().chain([QUIET; 5]) {
        bridge.write("diary.says", says);
        assert_eq!(next_hour(&bridge).await["state"], "reported");
    }
    bridge.settle().await;
    let briefings = bridge.discord.saying("Morning briefing");
    assert_eq!(briefings.len(), 7);
    assert!(briefings[1].text.contains("Meeting 7") && !briefings[1].text.contains("Meeting 8"));
    assert!(bridge.read("diary.prompt").contains("at most 7 short bullets"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_asks_and_then_crashes_has_failed() {
    let says = format!("'{CREWLINE}' ask submit 'Renew the lease?' >&2; exit 3");
    let bridge = rounds("", &[("flat", &says)]).start().await;
    let part = run(&bridge).await["agents"][0].clone();
    assert_eq!((&part["result"], &part["question"]), (&json!("failed"), &json!("Renew the lease?")));
}

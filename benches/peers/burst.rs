//! Many texts at once, each of which must arrive as a message of its own.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};

use crate::contender::{Contender, Each, Running};
use crate::samples::Samples;
use crate::stage::{Stage, unique_text};
use crate::table::{Row, Target};

const MESSAGES: usize = 3000;
const CHATS: usize = 100;
const CALLERS: usize = 32;
const ROUNDS: usize = 5;

pub async fn measure() -> Result<Vec<Row>> {
    let stage = Stage::new(CHATS);
    let (mut rates, mut memory) = <(Each<Samples>, Each<Samples>)>::default();
    for round in 0..ROUNDS {
        for contender in Contender::in_turn(round) {
            let running = contender.start(&stage).await?;
            running.process.settle().await?;
            rates[contender as usize].add(messages_a_second(&stage, &running).await?);
            memory[contender as usize].add(running.process.mebibytes()?);
        }
    }
    stage.require_no_violations()?;
    let medians = |all: Each<Samples>| all.map(|samples| samples.median());
    Ok(vec![
        Row::beside_peers("Burst of 3,000, messages a second", medians(rates), Target::AtLeast(1.5)),
        Row::beside_peers("Memory after the burst, MiB", medians(memory), Target::AtMost(0.4)),
    ])
}

/// From the first submit to the last arrival.
async fn messages_a_second(stage: &Stage, running: &Running) -> Result<f64> {
    let texts: Vec<_> = (0..MESSAGES).map(|index| (index % CHATS, unique_text())).collect();
    let (telegram, sent_before, started) = (&stage.telegram, stage.telegram.sent(), Instant::now());
    let submits = stream::iter(&texts).map(|(chat, text)| running.submit(*chat, text));
    submits.buffer_unordered(CALLERS).try_collect::<()>().await?;
    telegram.wait_until("the whole burst", || telegram.sent() >= sent_before + MESSAGES).await;

    let arrived = telegram.messages().split_off(sent_before);
    let mut awaited: HashMap<_, _> = texts.iter().map(|(chat, text)| (text.as_str(), stage.chats[*chat])).collect();
    for message in &arrived {
        let chat = message.text.lines().find_map(|line| awaited.remove(line));
        ensure!(chat == Some(message.room), "a message is a repeat, or in the wrong chat: {:?}", message.text);
    }
    let last = arrived.iter().map(|message| message.arrived).max().context("nothing arrived")?;
    Ok(MESSAGES as f64 / (last - started).as_secs_f64())
}

//! Several replicas on one PostgreSQL database. These tests run with `--include-ignored` and `CREWLINE_TEST_POSTGRES`.

mod copying;
mod once;
mod outages;
mod proxy;
mod serving;
mod takeover;

use std::time::Instant;

use self::proxy::Proxy;
use crate::bridge::{ANA, Bridge, eventually};

impl Bridge {
    /// Puts a proxy between this replica, which has not started yet, and the database.
    async fn behind_proxy(&self) -> Proxy {
        let direct = &self.database.as_ref().unwrap().url;
        let proxy = Proxy::to(direct).await;
        let mut through = proxy.in_front_of(direct);
        // The proxy reads what passes.
        through.query_pairs_mut().append_pair("sslmode", "disable");
        self.edit_config(direct.as_str(), through.as_str());
        proxy
    }

    async fn readyz_becomes(&self, status: u16) {
        eventually("/readyz to change", async || (self.anyone().get("/readyz").await.status == status).then_some(()))
            .await;
    }

    async fn logs(&self, text: &str) {
        eventually(text, async || self.read("serve.log").contains(text).then_some(())).await;
    }

    /// A plan submitted here reaches both chats, and a tap in each of them is heard.
    async fn works(&self, name: &str) {
        for side in self.sides() {
            let (coder, title) = (self.agent("coder"), format!("{name} on {:?}", side.platform()));
            let plan = coder.plan(&title, "1. Ship it").await;
            let card = side.wait_for_text(&title).await;
            side.connected().await;
            side.tap(ANA, &card, "Approve").await;
            assert_eq!(coder.outcome(&plan).await["state"], "approved");
        }
        self.settle().await;
    }
}

/// For `--nocapture`. No test depends on how long anything takes.
fn report(what: &str, since: Instant) {
    println!("{what}: {:.1} s", since.elapsed().as_secs_f64());
}

//! A fresh database for each bridge, on the PostgreSQL server that `CREWLINE_TEST_POSTGRES` names.

use std::sync::Arc;

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use url::Url;

use super::Bridge;

const VARIABLE: &str = "CREWLINE_TEST_POSTGRES";

/// It is deleted when dropped.
pub struct Database {
    pub url: Url,
    server: Url,
}

/// On a thread of its own, since it is called where nothing can be awaited.
fn execute(server: &Url, statement: String) -> sqlx::Result<()> {
    let run = async { PgConnection::connect(server.as_str()).await?.execute(AssertSqlSafe(statement)).await.map(drop) };
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::scope(|scope| scope.spawn(|| runtime().block_on(run)).join().unwrap())
}

impl Database {
    /// `None` when the tests run on SQLite.
    pub fn if_asked_for() -> Option<Arc<Self>> {
        let server: Url = std::env::var(VARIABLE).ok().filter(|url| !url.is_empty())?.parse().expect(VARIABLE);
        let name = format!("crewline_test_{:016x}", rand::random::<u64>());
        execute(&server, format!("CREATE DATABASE {name}")).expect(VARIABLE);
        let mut url = server.clone();
        url.set_path(&name);
        Some(Arc::new(Self { url, server }))
    }

    pub fn load(&self, script: String) {
        execute(&self.url, script).unwrap();
    }

    pub fn required() -> Arc<Self> {
        Self::if_asked_for().unwrap_or_else(|| panic!("this test needs a PostgreSQL server's address in {VARIABLE}"))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        drop(execute(&self.server, format!("DROP DATABASE {} WITH (FORCE)", &self.url.path()[1..])));
    }
}

impl Bridge {
    /// Runs a statement on the database of a bridge that is stopped, for a state that would take too long to reach.
    pub async fn change_database(&self, statement: &str) {
        match &self.database {
            Some(database) => database.load(statement.into()),
            None => {
                let mut file =
                    sqlx::SqliteConnection::connect(self.path("state/crewline.db").to_str().unwrap()).await.unwrap();
                file.execute(AssertSqlSafe(statement)).await.unwrap();
                file.close().await.unwrap();
            }
        }
    }

    /// Another replica, with the same config, files, clock and platforms, and a state folder of its own.
    /// [`Bridge::launch`] starts it.
    pub fn prepare_replica(&self) -> Self {
        let replica = Self {
            pagers: self.pagers.clone(),
            clock: self.clock.clone(),
            telegram: self.telegram.clone(),
            discord: self.discord.clone(),
            slack: self.slack.clone(),
            url: String::new(),
            expects_violations: self.expects_violations,
            environment: Vec::new(),
            program: self.program.clone(),
            running: None,
            port: None,
            as_binary: self.as_binary,
            dir: tempfile::tempdir().unwrap(),
            database: Some(self.database.clone().expect("replicas need `Setup::postgres`")),
        };
        for file in glob::glob(self.path("**/*").to_str().unwrap()).unwrap().map(Result::unwrap) {
            let name = file.strip_prefix(self.dir.path()).unwrap();
            if file.is_file() && !name.starts_with("state") && !name.ends_with("serve.log") {
                let copy = replica.dir.path().join(name);
                std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
                std::fs::copy(&file, copy).unwrap();
            }
        }
        if let Some(address) = self.url.strip_prefix("http://") {
            let config = replica.read("crewline.toml");
            replica.write("crewline.toml", &config.replace(&format!("\"{address}\""), "\"127.0.0.1:0\""));
        }
        replica
    }

    pub async fn start_replica(&self) -> Self {
        let mut replica = self.prepare_replica();
        replica.launch().await;
        replica
    }
}

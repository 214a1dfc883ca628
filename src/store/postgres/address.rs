//! Where the PostgreSQL server is, and the connections that are made to it.

use percent_encoding::percent_decode_str;
use sqlx::any::AnyConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use sqlx::{AnyConnection, ConnectOptions, Executor, query_as};
use url::Url;

use crate::secrets;
use crate::store::{Result, StoreError};

/// The first with `idle_session_timeout`.
const OLDEST_VERSION: i64 = 14;

/// A stricter setting than `on` is left alone.
const DURABLE: &str =
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[derive(Clone)]
pub struct Address(Url);

impl Address {
    /// From now on its password is kept out of all text, and from children.
    pub fn parse(url: &str) -> Result<Self> {
        let url = Url::parse(url).map_err(|error| StoreError::from_cause(format_args!("its address: {error}")))?;
        if let Some(password) = url.password() {
            secrets::remember(password);
            secrets::remember(&percent_decode_str(password).decode_utf8_lossy());
        }
        url.query_pairs().filter(|(key, _)| key == "password").for_each(|(_, password)| secrets::remember(&password));
        std::env::var("PGPASSWORD").iter().for_each(|password| secrets::remember(password));
        let translated =
            super::parameters::translate(url, |name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        translated.map(Self).map_err(|mistake| StoreError::from_cause(format_args!("its address: {mistake}")))
    }

    /// Its connections show under `name` in `pg_stat_activity`.
    pub(super) fn named(mut self, name: &str) -> Self {
        self.0.query_pairs_mut().append_pair("application_name", name);
        self
    }

    pub(super) fn options(&self) -> Result<AnyConnectOptions> {
        sqlx::any::install_default_drivers();
        Ok(AnyConnectOptions::from_url(&self.0)?.disable_statement_logging())
    }

    /// A connection whose commits are durable, to a database that will do.
    pub(in crate::store) async fn connect(&self) -> Result<AnyConnection> {
        let mut connection = self.options()?.connect().await?;
        let settings =
            "SELECT current_setting('server_version_num')::bigint / 10000, current_setting('server_encoding')";
        let (version, encoding): (i64, String) = query_as(settings).fetch_one(&mut connection).await?;
        if version < OLDEST_VERSION {
            return Err(StoreError::from_cause(format!("it is PostgreSQL {version}. Use {OLDEST_VERSION} or later")));
        }
        // SQL_ASCII stores any bytes as they come. Every other encoding refuses some of what people write.
        if !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
            return Err(StoreError::from_cause(format!(
                "its encoding is {encoding}. Create it with `--encoding UTF8`"
            )));
        }
        connection.execute(DURABLE).await?;
        Ok(connection)
    }

    /// A connection that can be watched while idle. It reports its end, and is never silently replaced.
    pub(super) async fn listener(&self) -> Result<PgListener> {
        let options = PgConnectOptions::from_url(&self.0)?.disable_statement_logging();
        let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
        let mut listener = PgListener::connect_with(&pool.connect_lazy_with(options)).await?;
        listener.eager_reconnect(false);
        Ok(listener)
    }
}

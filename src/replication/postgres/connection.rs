//! A blocking connection with timeouts. Any error closes it, and the next statement reconnects, so
//! consecutive statements that succeed have run on the same server.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::runtime::Runtime;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Error, Row, Statement};

use super::connector::{Connector, describe_error};
use crate::fair::hash::{Hash, Hex};
use crate::storage::commit_log::LogError;

const BASE_TIMEOUT: Duration = Duration::from_secs(2);
/// A statement gets more time for its data, at this rate.
const MIN_BYTES_PER_MS: u64 = 2000;
/// A wrong user, password, database, schema or grant.
const SETUP_ERRORS: [SqlState; 5] = [
    SqlState::INVALID_SCHEMA_NAME,
    SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
    SqlState::INVALID_PASSWORD,
    SqlState::INVALID_CATALOG_NAME,
    SqlState::INSUFFICIENT_PRIVILEGE,
];

pub type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Each process has at most one connection for each.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Log,
    Membership,
    Compaction,
    Lease,
    Status,
}

pub struct Connection {
    connector: Connector,
    purpose: Purpose,
    /// Runs on the calling thread, so a statement costs no thread switch.
    runtime: Option<Runtime>,
    session: Option<Session>,
}

struct Session {
    client: Client,
    statements: FxHashMap<&'static str, Statement>,
    warning: Arc<Mutex<Option<String>>>,
}

impl Connection {
    pub fn new(connector: &Connector, purpose: Purpose) -> Self {
        let connector = connector.clone();
        Self { connector, purpose, runtime: None, session: None }
    }

    pub fn get_process_id(&self) -> i64 {
        self.connector.process_id
    }

    /// Runs a statement that transfers up to `byte_count` bytes, and converts each row.
    pub fn query_large<T>(
        &mut self,
        byte_count: u64,
        sql: &'static str,
        params: Params,
        read_row: impl Fn(&Row) -> Result<T, Error>,
    ) -> Result<Vec<T>, LogError> {
        let timeout = BASE_TIMEOUT + Duration::from_millis(byte_count / MIN_BYTES_PER_MS);
        self.run_in_session(timeout, async |Session { client, statements, .. }| {
            if !statements.contains_key(sql) {
                statements.insert(sql, client.prepare(sql).await?);
            }
            client.query(&statements[sql], params).await?.iter().map(read_row).collect()
        })
    }

    pub fn query_first<T>(
        &mut self,
        sql: &'static str,
        params: Params,
        read_row: impl Fn(&Row) -> Result<T, Error>,
    ) -> Result<Option<T>, LogError> {
        Ok(self.query_large(0, sql, params, read_row)?.into_iter().next())
    }

    /// Returns whether the statement returned a row.
    pub fn execute_statement(
        &mut self,
        sql: &'static str,
        params: Params,
    ) -> Result<bool, LogError> {
        Ok(self.query_first(sql, params, |_| Ok(()))?.is_some())
    }

    pub fn execute_script(&mut self, sql: &str) -> Result<(), LogError> {
        self.run_in_session(BASE_TIMEOUT, async |session| session.client.batch_execute(sql).await)
    }

    /// Rolls back an open transaction.
    pub fn disconnect(&mut self) {
        self.session = None;
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }

    fn run_in_session<T>(
        &mut self,
        timeout: Duration,
        body: impl AsyncFnOnce(&mut Session) -> Result<T, Error>,
    ) -> Result<T, LogError> {
        let runtime = match &mut self.runtime {
            Some(runtime) => runtime,
            empty => {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
                empty.insert(runtime.map_err(|cause| LogError::Unavailable(cause.to_string()))?)
            }
        };
        // Later, a password that is being changed must not stop the node.
        let is_joining = matches!(self.purpose, Purpose::Membership);
        let result = runtime.block_on(async {
            let session = match &mut self.session {
                Some(session) => session,
                empty => {
                    let session = open_session(&self.connector, self.purpose);
                    empty.insert(apply_timeout(BASE_TIMEOUT, is_joining, session).await?)
                }
            };
            let value = apply_timeout(timeout, is_joining, body(session)).await?;
            // A cancelled wait for the synchronous standby is a success with a warning.
            session.warning.lock().take().map_or(Ok(value), |it| Err(LogError::Unavailable(it)))
        });
        result.inspect_err(|_| self.disconnect())
    }
}

impl Drop for Connection {
    /// Dropping a runtime panics inside another one.
    fn drop(&mut self) {
        self.disconnect();
    }
}

async fn apply_timeout<T>(
    timeout: Duration,
    is_setup_error_fatal: bool,
    future: impl Future<Output = Result<T, Error>>,
) -> Result<T, LogError> {
    let result = tokio::time::timeout(timeout, future).await.map_err(|_| {
        LogError::Unavailable(format!("no response within {} s", timeout.as_secs()))
    })?;
    result.map_err(|error| match (error.code(), describe_error(&error)) {
        (Some(code), cause) if is_setup_error_fatal && SETUP_ERRORS.contains(code) => {
            LogError::Fatal(format!("PostgreSQL refused this node: {cause}"))
        }
        (_, cause) => LogError::Unavailable(cause),
    })
}

/// What the `application_name` of all of a process's connections starts with.
pub fn format_name_prefix(process_id: i64) -> String {
    format!("crash-server {process_id:x} ")
}

async fn open_session(connector: &Connector, purpose: Purpose) -> Result<Session, Error> {
    let mut config = (*connector.config).clone();
    config.application_name(format!("{}{purpose:?}", format_name_prefix(connector.process_id)));
    let (client, mut connection) = match config.connect(connector.tls.clone()).await {
        // As in libpq, `prefer` also falls back when the handshake fails.
        Err(error) if config.get_ssl_mode() == SslMode::Prefer && is_tls_error(&error) => {
            config.ssl_mode(SslMode::Disable).connect(connector.tls.clone()).await?
        }
        result => result?,
    };
    let warning = Arc::<Mutex<_>>::default();
    let session = Session { client, statements: FxHashMap::default(), warning: warning.clone() };
    tokio::spawn(async move {
        while let Some(Ok(message)) = std::future::poll_fn(|cx| connection.poll_message(cx)).await {
            if let AsyncMessage::Notice(notice) = message
                && notice.parsed_severity() == Some(Severity::Warning)
            {
                *warning.lock() = Some(notice.message().into());
            }
        }
    });
    // Even a renewal is synchronous, or it would succeed on a primary that has been replaced.
    // A statement that timed out may still be waiting, and would keep its locks and its slot.
    let setup = "SET synchronous_commit = on; SET client_min_messages = warning;
         SET default_transaction_isolation = 'read committed';
         SET idle_in_transaction_session_timeout = '10min';
         SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()";
    session.client.batch_execute(setup).await?;
    // Such as that of a backend that had just exited.
    session.warning.lock().take();
    Ok(session)
}

fn is_tls_error(error: &Error) -> bool {
    let cause = std::error::Error::source(error).and_then(|it| it.downcast_ref::<std::io::Error>());
    cause.and_then(std::io::Error::get_ref).is_some_and(|cause| cause.is::<rustls::Error>())
}

struct HashColumn(Hash);

impl FromSql<'_> for HashColumn {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self(Hex(raw.try_into()?)))
    }

    fn accepts(column_type: &Type) -> bool {
        *column_type == Type::BYTEA
    }
}

pub fn read_optional_hash(row: &Row, column: usize) -> Result<Option<Hash>, Error> {
    Ok(row.try_get::<_, Option<HashColumn>>(column)?.map(|it| it.0))
}

pub fn read_hash(row: &Row, column: usize) -> Result<Hash, Error> {
    row.try_get::<_, HashColumn>(column).map(|it| it.0)
}

pub fn read_count(row: &Row, column: usize) -> Result<u64, Error> {
    row.try_get::<_, i64>(column).map(|count| count.max(0).cast_unsigned())
}

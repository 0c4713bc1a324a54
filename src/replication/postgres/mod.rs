//! The connection to PostgreSQL, and the SQL for each table in `schema.sql`.

pub mod cluster_row;
pub mod connection;
pub mod connector;
pub mod log_table;
pub mod node_table;
pub mod snapshot_tables;

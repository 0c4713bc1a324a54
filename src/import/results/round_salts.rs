//! The columns that give each row of a co-signed chain its own salt.

use std::collections::HashSet;

use super::cells::is_absent;
use crate::fair::cosignature::derive_round_salt;
use crate::fair::field_names::{is_hash_text, normalize_name};
use crate::fair::operators::Scheme;
use crate::import::csv_rows::Row;

#[derive(Clone, Copy)]
pub enum RoundSalts {
    Cosignature { column: usize },
    Salt { column: usize },
}

impl RoundSalts {
    /// `None` unless the sample has co-signatures, or a different salt in most rows.
    pub fn detect(headers: &[String], sample: &[Row], scheme: &Scheme) -> Option<Self> {
        let find_column = |name: &str| {
            let get_leaf =
                |header: &String| normalize_name(header.rsplit('.').next().unwrap_or_default());
            headers.iter().position(|header| get_leaf(header) == name && scheme.name == Scheme::GFS)
        };
        if let Some(column) = find_column("cosignature")
            && sample.iter().any(|row| !is_absent(&row.get_cell(column)))
        {
            return Some(Self::Cosignature { column });
        }
        let column = find_column("salt")?;
        let salts: HashSet<_> = sample.iter().map(|row| row.get_cell(column)).collect();
        let is_per_round = salts.len() > 1.max(sample.len() / 2)
            && salts.iter().any(|salt| is_hash_text(salt))
            && !salts.iter().any(|salt| scheme.has_salt(salt));
        is_per_round.then_some(Self::Salt { column })
    }

    /// The field that is read, and its column.
    pub fn get_column(self) -> (&'static str, usize) {
        match self {
            Self::Cosignature { column } => ("cosignature", column),
            Self::Salt { column } => ("salt", column),
        }
    }

    /// `None` if the cell is empty or malformed.
    pub fn read_salt(self, row: &Row) -> Option<String> {
        let cell = row.get_cell(self.get_column().1);
        match self {
            Self::Cosignature { .. } => Some(derive_round_salt(&cell.trim().parse().ok()?)),
            Self::Salt { .. } => is_hash_text(&cell).then(|| cell.trim().to_owned()),
        }
    }
}

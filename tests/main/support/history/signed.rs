//! A signed history as JSON, in the form of each export.

use serde_json::{Value, json};

#[derive(Clone, Default)]
pub struct SignedHistory {
    pub chains: Vec<Value>,
    pub notices: Vec<Value>,
    /// Each record with its bets.
    pub rounds: Vec<(Value, Vec<Value>)>,
}

impl SignedHistory {
    pub fn full_export(&self) -> Vec<Value> {
        let mut lines = [self.chains.clone(), self.notices.clone()].concat();
        for (record, bets) in &self.rounds {
            lines.push(record.clone());
            lines.extend(
                bets.chunks(1_000).map(|page| build_bets_page(&record["round"], page, bets)),
            );
        }
        lines
    }

    pub fn sealed_records(&self) -> Vec<Value> {
        self.rounds.iter().map(|(record, _)| record.clone()).collect()
    }

    pub fn unsealed_records(&self) -> Vec<Value> {
        let names = "round chainId index status gameHash previousHash salt houseEdge result";
        let strip_record =
            |record: &Value| names.split(' ').map(|name| (name, record[name].clone())).collect();
        self.sealed_records().iter().map(strip_record).collect()
    }
}

pub fn build_bets_page(round: &Value, page: &[Value], all: &[Value]) -> Value {
    let next = page.last().filter(|&last| Some(last) != all.last()).map(|last| &last["betId"]);
    json!({ "type": "bets", "round": round, "bets": page, "next": next })
}

//! An external merge sort of rows, so that a file of any size and order needs constant memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use super::rows::Row;
use crate::fair::hash::{Hash, Hex};

/// How many rows are sorted in memory: 19 MB.
const RUN_LENGTH: usize = 1 << 18;

/// The order of game numbers. Rows without a number come last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SortOrder {
    OldestFirst,
    NewestFirst,
}

/// A row in a form whose derived order is the sort order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    is_unnumbered: bool,
    /// The game number, with its bits inverted for `NewestFirst`.
    game_key: u64,
    hash: Option<Hash>,
    result_bits: Option<u64>,
}

pub struct RowSorter {
    /// XORed with a game number to give its key.
    game_mask: u64,
    run_length: usize,
    buffer: Vec<SortKey>,
    /// An unnamed temporary file, created when the first run is full.
    file: Option<File>,
    /// The file offset and the row count of each run.
    runs: Vec<(u64, usize)>,
}

impl RowSorter {
    pub fn new(order: SortOrder) -> Self {
        let game_mask = if order == SortOrder::NewestFirst { u64::MAX } else { 0 };
        Self { game_mask, run_length: RUN_LENGTH, buffer: Vec::new(), file: None, runs: Vec::new() }
    }

    pub fn push(&mut self, row: Row) -> io::Result<()> {
        if self.buffer.len() == self.run_length {
            self.write_run()?;
        }
        self.buffer.push(SortKey {
            is_unnumbered: row.game.is_none(),
            game_key: row.game.map_or(0, |game| game ^ self.game_mask),
            hash: row.hash,
            result_bits: row.result.map(f64::to_bits),
        });
        Ok(())
    }

    /// Calls `visit` with each distinct row, in order.
    pub fn for_each<E: From<io::Error>>(
        mut self,
        mut visit: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let (game_mask, mut previous) = (self.game_mask, None);
        let mut emit = |key: SortKey| {
            if previous.replace(key) == Some(key) {
                return Ok(());
            }
            let game = (!key.is_unnumbered).then_some(key.game_key ^ game_mask);
            visit(Row { game, hash: key.hash, result: key.result_bits.map(f64::from_bits) })
        };
        if self.file.is_some() {
            self.write_run()?;
        }
        let Some(file) = &self.file else {
            self.buffer.sort_unstable();
            return self.buffer.into_iter().try_for_each(emit);
        };
        let (mut readers, mut heap) = (Vec::new(), BinaryHeap::new());
        for (run_index, &(offset, row_count)) in self.runs.iter().enumerate() {
            let mut reader = BufReader::new(OffsetReader { file, offset });
            heap.push(Reverse((SortKey::read_from(&mut reader)?, run_index, row_count - 1)));
            readers.push(reader);
        }
        while let Some(Reverse((key, run_index, remaining))) = heap.pop() {
            emit(key)?;
            if remaining > 0 {
                let next = SortKey::read_from(&mut readers[run_index])?;
                heap.push(Reverse((next, run_index, remaining - 1)));
            }
        }
        Ok(())
    }

    fn write_run(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            empty => empty.insert(tempfile::tempfile()?),
        };
        self.buffer.sort_unstable();
        self.buffer.dedup();
        self.runs.push((file.stream_position()?, self.buffer.len()));
        let mut writer = BufWriter::new(file);
        self.buffer.drain(..).try_for_each(|key| key.write_to(&mut writer))?;
        writer.flush()
    }
}

impl SortKey {
    fn write_to(self, output: &mut impl Write) -> io::Result<()> {
        let flags = [self.is_unnumbered, self.hash.is_some(), self.result_bits.is_some()];
        output.write_all(&flags.map(u8::from))?;
        output.write_all(&self.game_key.to_le_bytes())?;
        self.hash.iter().try_for_each(|hash| output.write_all(&hash.0))?;
        self.result_bits.iter().try_for_each(|bits| output.write_all(&bits.to_le_bytes()))
    }

    fn read_from(input: &mut impl Read) -> io::Result<Self> {
        let [is_unnumbered, has_hash, has_result] = read_bytes(input)?.map(|flag| flag == 1);
        Ok(Self {
            is_unnumbered,
            game_key: u64::from_le_bytes(read_bytes(input)?),
            hash: has_hash.then(|| read_bytes(input)).transpose()?.map(Hex),
            result_bits: has_result.then(|| read_bytes(input)).transpose()?.map(u64::from_le_bytes),
        })
    }
}

fn read_bytes<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

/// Reads from its own offset, so that all runs share one file descriptor.
struct OffsetReader<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for OffsetReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|&count| self.offset += count as u64)
    }
}

#[cfg(test)]
mod tests {
    use proptest::option::of;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn merging_runs_equals_sorting_in_memory(
            values in prop::collection::vec((of(0u64..9), of(0u8..3), of(1u8..4)), 0..60),
            run_length in 1usize..20,
        ) {
            let to_row = |&(game, hash, result): &(_, Option<u8>, Option<u8>)| {
                Row { game, hash: hash.map(|byte| Hex([byte; 32])), result: result.map(f64::from) }
            };
            let mut sorter = RowSorter { run_length, ..RowSorter::new(SortOrder::NewestFirst) };
            values.iter().try_for_each(|value| sorter.push(to_row(value)))?;
            let mut actual = Vec::new();
            sorter.for_each(|row| {
                actual.push(row);
                io::Result::Ok(())
            })?;
            let mut expected = values;
            expected.sort_by_key(|&(game, hash, result)| (Reverse(game), hash, result));
            expected.dedup();
            prop_assert_eq!(actual, expected.iter().map(to_row).collect::<Vec<_>>());
        }
    }
}

//! An append-only file of checksummed records, which any number of processes can read while one appends.
//!
//! The file is a sequence of segments. Each has a header of its record count and its payload length, then a table of
//! keys, lengths and checksums, then the payloads. A later record replaces an earlier one with the same key.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use rustc_hash::FxHashMap;

pub type RecordKey = [u8; KEY_BYTES];

pub const KEY_BYTES: usize = 32;
/// Two numbers and their checksum.
const HEADER_BYTES: usize = 12;
/// A key, a length and a checksum.
const ENTRY_BYTES: usize = KEY_BYTES + 8;
const READ_BUFFER_BYTES: usize = 256 << 10;

/// The records that a file had when it was opened. Later appends and its removal do not affect it.
pub struct PackReader {
    file: File,
    records: FxHashMap<RecordKey, RecordLocation>,
}

#[derive(Clone, Copy)]
struct RecordLocation {
    offset: u64,
    length: u32,
    checksum: u32,
}

impl PackReader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut records = FxHashMap::default();
        for_each_segment(&mut file, |file, record_count, end| {
            let mut table = vec![0; record_count * ENTRY_BYTES];
            file.read_exact(&mut table)?;
            let mut offset = file.stream_position()?;
            records.reserve(record_count);
            for entry in table.as_chunks::<ENTRY_BYTES>().0 {
                let (length, checksum) = (read_u32(&entry[KEY_BYTES..]), read_u32(&entry[KEY_BYTES + 4..]));
                if offset + u64::from(length) <= end {
                    records
                        .insert(std::array::from_fn(|index| entry[index]), RecordLocation { offset, length, checksum });
                }
                offset += u64::from(length);
            }
            Ok(())
        })?;
        Ok(Self { file, records })
    }

    /// Calls `visit` with the index in `keys` and the payload of each intact record, in the order of the file.
    pub fn read_records(&mut self, keys: &[RecordKey], mut visit: impl FnMut(usize, &[u8])) -> io::Result<()> {
        let mut locations: Vec<_> =
            keys.iter().enumerate().filter_map(|(index, key)| Some((index, *self.records.get(key)?))).collect();
        locations.sort_unstable_by_key(|(_, location)| location.offset);
        let Some(mut position) = locations.first().map(|(_, location)| location.offset) else { return Ok(()) };
        self.file.seek(SeekFrom::Start(position))?;
        let mut reader = BufReader::with_capacity(if locations.len() > 1 { READ_BUFFER_BYTES } else { 0 }, &self.file);
        let mut payload = Vec::new();
        for (index, RecordLocation { offset, length, checksum }) in locations {
            reader.seek_relative(offset.checked_signed_diff(position).unwrap_or(0))?;
            payload.resize(length as usize, 0);
            reader.read_exact(&mut payload)?;
            position = offset + u64::from(length);
            if compute_checksum(&keys[index], &payload) == checksum {
                visit(index, &payload);
            }
        }
        Ok(())
    }
}

/// Appends `records` to the file at `path` as one segment, in place of any damaged tail. The caller holds the write lock.
pub fn append_records(path: &Path, records: &[(RecordKey, Vec<u8>)]) -> io::Result<()> {
    let to_bytes = |number: usize| u32::try_from(number).map(u32::to_le_bytes).map_err(io::Error::other);
    let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    let end = for_each_segment(&mut file, |_, _, _| Ok(()))?;
    file.set_len(end)?;
    file.seek(SeekFrom::Start(end))?;
    let mut writer = io::BufWriter::with_capacity(READ_BUFFER_BYTES, file);
    let header = [to_bytes(records.len())?, to_bytes(records.iter().map(|(_, payload)| payload.len()).sum())?].concat();
    writer.write_all(&header)?;
    writer.write_all(&crc32fast::hash(&header).to_le_bytes())?;
    for (key, payload) in records {
        writer.write_all(
            &[key.as_slice(), &to_bytes(payload.len())?, &compute_checksum(key, payload).to_le_bytes()].concat(),
        )?;
    }
    records.iter().try_for_each(|(_, payload)| writer.write_all(payload))?;
    writer.flush()
}

/// Calls `visit` with the file at each complete segment's table, its record count and its end. Returns the last end.
fn for_each_segment(
    file: &mut File,
    mut visit: impl FnMut(&mut File, usize, u64) -> io::Result<()>,
) -> io::Result<u64> {
    let (file_length, mut start) = (file.metadata()?.len(), 0);
    let mut header = [0; HEADER_BYTES];
    while file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut header)).is_ok() {
        let (record_count, payload_length) = (read_u32(&header), read_u32(&header[4..]));
        let end =
            start + HEADER_BYTES as u64 + u64::from(record_count) * ENTRY_BYTES as u64 + u64::from(payload_length);
        if crc32fast::hash(&header[..8]) != read_u32(&header[8..]) || end > file_length {
            break;
        }
        visit(file, record_count as usize, end)?;
        start = end;
    }
    Ok(start)
}

fn read_u32(bytes: &[u8]) -> u32 {
    bytes.first_chunk().copied().map_or(0, u32::from_le_bytes)
}

fn compute_checksum(key: &RecordKey, payload: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(payload);
    hasher.finalize()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read_all(path: &Path, keys: &[RecordKey]) -> Vec<Option<Vec<u8>>> {
        let mut payloads = vec![None; keys.len()];
        PackReader::open(path)
            .unwrap()
            .read_records(keys, |index, payload| payloads[index] = Some(payload.to_vec()))
            .unwrap();
        payloads
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn damage_loses_records_but_never_changes_one(
            payloads in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..40), 2..8),
            overwrites in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..4),
            cut_length in 0usize..30,
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let records: Vec<_> = (0..).map(|number| [number; KEY_BYTES]).zip(payloads).collect();
            let keys: Vec<_> = records.iter().map(|(key, _)| *key).collect();
            let expected: Vec<_> = records.iter().map(|(_, payload)| Some(payload.clone())).collect();
            records.chunks(3).for_each(|segment| append_records(file.path(), segment).unwrap());
            prop_assert_eq!(&read_all(file.path(), &keys), &expected);

            let mut bytes = std::fs::read(file.path()).unwrap();
            overwrites.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
            std::fs::write(file.path(), &bytes[..bytes.len() - cut_length]).unwrap();
            for (actual, expected) in read_all(file.path(), &keys).iter().zip(&expected) {
                prop_assert!(actual.is_none() || actual == expected);
            }
            append_records(file.path(), &records).unwrap();
            prop_assert_eq!(read_all(file.path(), &keys), expected);
        }
    }
}

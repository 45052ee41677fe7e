//! A bit-sliced Bloom filter over all files, so that a search probes few word filters.

use super::word_filter::{WordFilter, WordHashes};

/// The bits of one file's signature. A typical file has a few hundred distinct words.
const SIGNATURE_BITS: usize = 4096;
const FILES_PER_BLOCK: usize = u64::BITS as usize;

/// Bit `file` of `blocks[block][position]` is bit `position` of the signature of file `block * 64 + file`.
pub struct SignatureIndex {
    blocks: Vec<[u64; SIGNATURE_BITS]>,
    file_count: usize,
}

impl SignatureIndex {
    /// `filters` has `None` for a file that could not be read.
    pub fn new(filters: &[Option<&WordFilter>]) -> Self {
        let mut blocks = vec![[0; SIGNATURE_BITS]; filters.len().div_ceil(FILES_PER_BLOCK)];
        for (index, filter) in filters.iter().enumerate() {
            let block = &mut blocks[index / FILES_PER_BLOCK];
            for slot in filter.map_or(&[][..], |filter| &filter.slots) {
                for position in get_positions(*slot) {
                    block[position] |= 1 << (index % FILES_PER_BLOCK);
                }
            }
        }
        Self { blocks, file_count: filters.len() }
    }

    /// Returns, in order, a superset of the indices of the files whose filter contains `needle`.
    pub fn find_candidates(&self, needle: &WordHashes) -> impl Iterator<Item = usize> {
        let find_in_block = move |(block_index, block): (usize, &[u64; SIGNATURE_BITS])| {
            let mask = needle
                .0
                .iter()
                .flat_map(|hash| get_positions(*hash))
                .fold(u64::MAX, |mask, position| mask & block[position]);
            let masks = std::iter::successors(Some(mask), |mask| Some(mask & mask.wrapping_sub(1)))
                .take_while(|mask| *mask != 0);
            masks.map(move |mask| block_index * FILES_PER_BLOCK + mask.trailing_zeros() as usize)
        };
        self.blocks.iter().enumerate().flat_map(find_in_block).filter(|index| *index < self.file_count)
    }
}

/// Ignores the low bits of `hash`, where a filter's slot keeps the usage.
fn get_positions(hash: u32) -> [usize; 2] {
    [hash >> 8, hash >> 20].map(|bits| bits as usize % SIGNATURE_BITS)
}

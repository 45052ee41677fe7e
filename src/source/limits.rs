//! Size limits on a source. Each limit is far above what real clients need.

/// The maximum size of one file. A larger one is listed, but never read.
pub const MAX_FILE_BYTES: usize = 32 << 20;

/// The maximum number of files and directories in one commit, directory or archive.
pub const MAX_ENTRY_COUNT: usize = 1_000_000;

/// The maximum length of one path.
pub const MAX_PATH_BYTES: usize = 4096;

/// The maximum unpacked size of one package.
pub const MAX_ARCHIVE_BYTES: u64 = 512 << 20;

/// Counts the entries of one listing against the limits.
#[derive(Default)]
pub(super) struct EntryCounter(usize);

impl EntryCounter {
    pub fn count_entry(&mut self, path: &str) -> anyhow::Result<()> {
        self.0 += 1;
        anyhow::ensure!(
            self.0 <= MAX_ENTRY_COUNT,
            "it holds more than the limit of {MAX_ENTRY_COUNT} files and directories"
        );
        anyhow::ensure!(
            path.len() <= MAX_PATH_BYTES,
            "the path {path:.60}… is longer than the limit of {MAX_PATH_BYTES} bytes"
        );
        Ok(())
    }
}

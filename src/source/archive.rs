//! Unpacks the regular files of a wheel or a tarball, within the limits and inside one directory.

use std::fs;
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::limits::{self, EntryCounter};

pub fn unpack_archive(archive: &Path, directory: &Path) -> Result<()> {
    fs::create_dir_all(directory)?;
    let file = BufReader::new(fs::File::open(archive)?);
    let mut writer = ArchiveWriter { directory, entry_counter: EntryCounter::default(), total_bytes: 0 };
    if archive.extension().is_some_and(|extension| extension == "whl") {
        let mut wheel = zip::ZipArchive::new(file)?;
        for index in 0..wheel.len() {
            let entry = wheel.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            writer.write_entry(&name, 0, entry.size(), entry.is_file().then_some(entry))?;
        }
    } else {
        // Headers can be of any length too, so the whole stream is truncated at the limit.
        let stream = flate2::read::GzDecoder::new(file).take(limits::MAX_ARCHIVE_BYTES);
        let mut tarball = tar::Archive::new(stream);
        for entry in tarball.entries()? {
            let entry = entry?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            // npm and Cargo put everything in one top-level directory.
            writer.write_entry(&name, 1, entry.size(), entry.header().entry_type().is_file().then_some(entry))?;
        }
        ensure!(tarball.into_inner().limit() > 0, format_size_error());
    }
    Ok(())
}

struct ArchiveWriter<'a> {
    directory: &'a Path,
    entry_counter: EntryCounter,
    total_bytes: u64,
}

impl ArchiveWriter<'_> {
    /// Writes one entry, without the first `strip_count` segments of `name`. Skips a link or directory, which has no `content`.
    fn write_entry(&mut self, name: &str, strip_count: usize, size: u64, content: Option<impl Read>) -> Result<()> {
        self.entry_counter.count_entry(name)?;
        self.total_bytes = self.total_bytes.saturating_add(size);
        ensure!(self.total_bytes <= limits::MAX_ARCHIVE_BYTES, format_size_error());
        let segments: Vec<_> = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let escapes = name.starts_with(['/', '\\']) || segments.contains(&"..") || cfg!(windows) && name.contains(':');
        ensure!(!escapes, "its entry {name} lies outside the package, so nothing of it is read");
        let Some(content) = content.filter(|_| segments.len() > strip_count) else { return Ok(()) };
        let path = self.directory.join(segments[strip_count..].join("/"));
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(self.directory))?;
            // One byte past the limit is enough to report the file as too large.
            io::copy(&mut content.take(size.min(limits::MAX_FILE_BYTES as u64 + 1)), &mut fs::File::create(&path)?)
        };
        write().map(drop).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn format_size_error() -> String {
    format!(
        "it unpacks to more than the limit of {} MiB; read its git repository instead",
        limits::MAX_ARCHIVE_BYTES >> 20
    )
}

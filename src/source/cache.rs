//! The directory of fetched clones and packages and of the index, which any number of runs can share.
//!
//! Each has its own slot. It is staged in the slot's `partial` directory and atomically renamed to `content`, so an
//! interrupted run leaves no incomplete entry.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use schemars::JsonSchema;
use serde::Serialize;

use super::FetchOptions;

const CACHE_VARIABLE: &str = "MCP_EVIDENCE_CACHE";

/// The file that marks a directory as a slot, and contains its source.
const MARKER_FILE: &str = "mcp-evidence-source";

/// `$MCP_EVIDENCE_CACHE`, else this program's directory in the user's cache directory.
pub fn get_cache_directory() -> Result<PathBuf> {
    if let Some(directory) = env::var_os(CACHE_VARIABLE).filter(|directory| !directory.is_empty()) {
        return Ok(std::path::absolute(directory)?);
    }
    let base_directories = etcetera::choose_base_strategy()
        .with_context(|| format!("there is no home directory; set {CACHE_VARIABLE}"))?;
    Ok(base_directories.cache_dir().join("mcp-evidence"))
}

/// One clone or package in the cache.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CacheEntry {
    /// The URL or package.
    pub source: String,
    pub bytes: u64,
    #[serde(rename = "folder")]
    pub directory: PathBuf,
}

/// Lists the cache's entries, sorted by source. A directory without `MARKER_FILE` is not listed, and so never removed.
pub fn list_entries() -> Result<Vec<CacheEntry>> {
    let root = get_cache_directory()?;
    let entries = match fs::read_dir(&root) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot read the cache at {}", root.display()))?,
    };
    let slots = entries.flatten().map(|entry| entry.path()).filter_map(|directory| {
        Some(CacheEntry {
            source: fs::read_to_string(directory.join(MARKER_FILE)).ok()?,
            bytes: get_directory_size(&directory),
            directory,
        })
    });
    let mut cached: Vec<_> = slots.collect();
    cached.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(cached)
}

impl CacheEntry {
    /// Removes the entry, after acquiring its lock.
    pub fn remove(&self) -> Result<()> {
        let slot = CacheSlot { source: self.source.clone(), directory: self.directory.clone() };
        let _lock = slot.lock()?;
        let remove = || {
            let partial = slot.create_staging_path()?;
            ignore_not_found(fs::rename(slot.get_content_path(), partial))?;
            fs::remove_dir_all(&slot.directory)
        };
        remove().with_context(|| format!("cannot remove {}", self.directory.display()))
    }
}

/// The cache directory of one URL or package, or of the index.
pub struct CacheSlot {
    source: String,
    directory: PathBuf,
}

impl CacheSlot {
    /// `source` must hold no credentials.
    pub fn for_source(source: &str) -> Result<Self> {
        let hash = git2::Oid::hash_object(git2::ObjectType::Blob, source.as_bytes())?.to_string();
        let name = source.rsplit('/').next().unwrap_or(source).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Ok(Self { source: source.into(), directory: get_cache_directory()?.join(format!("{name:.32}-{hash:.20}")) })
    }

    /// Returns the path of the slot's content. If there is none, `populate` creates it at a path that does not exist yet.
    pub fn get_or_populate(
        &self,
        fetch_options: FetchOptions,
        populate: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let content = self.get_content_path();
        if content.is_dir() {
            return Ok(content);
        }
        ensure!(!fetch_options.offline, "{} is not in the cache; run without --offline to fetch it", self.source);
        let _lock = self.lock()?;
        if !content.is_dir() {
            self.write_marker()?;
            let partial = self.create_staging_path().with_context(|| self.format_write_error())?;
            // If the cleanup fails, the next `create_staging_path` repeats it.
            populate(&partial).inspect_err(|_| drop(fs::remove_dir_all(&self.directory)))?;
            fs::rename(&partial, &content).with_context(|| self.format_write_error())?;
        }
        Ok(content)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Makes `list_entries` list the slot. The caller holds the lock.
    pub fn write_marker(&self) -> Result<()> {
        fs::write(self.directory.join(MARKER_FILE), &self.source).with_context(|| self.format_write_error())
    }

    /// Acquires the slot's exclusive lock, which is held until the file is dropped or the process exits.
    pub fn lock(&self) -> Result<fs::File> {
        let lock = || loop {
            fs::create_dir_all(&self.directory)?;
            let path = self.directory.join("lock");
            let file = fs::File::options().create(true).append(true).read(true).open(&path)?;
            file.lock()?;
            // The previous lock holder may have removed the slot, and this file with it.
            if same_file::Handle::from_path(&path).ok() == Some(same_file::Handle::from_file(file.try_clone()?)?) {
                return io::Result::Ok(file);
            }
        };
        lock().with_context(|| self.format_write_error())
    }

    fn get_content_path(&self) -> PathBuf {
        self.directory.join("content")
    }

    /// Empties `partial` and returns a path in it. The path is per process, since an interrupted run's git may still write.
    fn create_staging_path(&self) -> io::Result<PathBuf> {
        let partial = self.directory.join("partial");
        let _ = fs::remove_dir_all(&partial);
        fs::create_dir_all(&partial)?;
        Ok(partial.join(std::process::id().to_string()))
    }

    fn format_write_error(&self) -> String {
        format!(
            "cannot write to the cache at {} (set {CACHE_VARIABLE} to use another directory)",
            self.directory.display()
        )
    }
}

pub fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn get_directory_size(directory: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(directory).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}

//! Reads the registry's files, and identifies lines in them.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Result, anyhow};
use schemars::JsonSchema;
use serde::Serialize;

use crate::paths;
use crate::source::{FetchOptions, SnapshotFile, Source, resolves_outside};

/// The file of entries, from the registry's root.
pub const CLIENTS: &str = "data/clients.json";

/// The directory of notes.
pub const RESEARCH: &str = "research";

pub(super) const INDEX_FILES: [&str; 2] =
    ["research/tool-results/sources.json", "research/resource-read-tools/sources.json"];

/// A larger registry file is refused. Three hundred entries take about 10 MiB.
pub const MAX_FILE_BYTES: u64 = 32 << 20;

const BOM: char = '\u{feff}';

/// A line of one of the registry's files, counted from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub struct RegistryLocation {
    /// From the registry's root.
    pub file: String,
    pub line: u32,
}

impl RegistryLocation {
    pub fn into_problem(self, cause: impl fmt::Display) -> RegistryProblem {
        RegistryProblem { location: self, cause: cause.to_string() }
    }
}

impl fmt::Display for RegistryLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Something in a file that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RegistryProblem {
    pub location: RegistryLocation,
    pub cause: String,
}

impl fmt::Display for RegistryProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.cause)
    }
}

impl std::error::Error for RegistryProblem {}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextFile {
    /// From the registry's root, or as the user named it.
    pub name: String,
    /// Every byte, a byte order mark too.
    pub text: String,
}

impl TextFile {
    /// Reads a file of the registry. A link that leads out of it is not followed.
    pub fn read(root: &Path, name: &str) -> Result<Self, RegistryProblem> {
        let path = root.join(name);
        if resolves_outside(root, &path) {
            return Err(RegistryLocation { file: name.into(), line: 1 }
                .into_problem("is a link that leads out of the registry"));
        }
        Self::read_as(&path, name)
    }

    /// Reads any file, to be called `name` in messages.
    pub fn read_as(path: &Path, name: &str) -> Result<Self, RegistryProblem> {
        let at = |line: usize| RegistryLocation { file: name.into(), line: line as u32 };
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| at(1).into_problem(format!("cannot be read: {error}")))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(at(1).into_problem(format!("is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            at(memchr::memchr_iter(b'\n', valid).count() + 1).into_problem("is not UTF-8; save it as UTF-8")
        })?;
        Ok(Self { name: name.into(), text })
    }

    /// The text without its byte order mark.
    pub fn body(&self) -> &str {
        self.text.trim_start_matches(BOM)
    }

    /// The file's whole text with another body.
    pub(super) fn with_body(&self, body: &str) -> String {
        format!("{}{body}", &self.text[..self.text.len() - self.body().len()])
    }

    pub fn detect_newline(&self) -> &'static str {
        if self.text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    pub fn locate_line(&self, line: u32) -> RegistryLocation {
        RegistryLocation { file: self.name.clone(), line }
    }
}

/// The sorted names, from the root, of the files in `directory` that end in `suffix`. A missing directory has none.
pub(super) fn list_files(root: &Path, directory: &str, suffix: &str) -> Result<Vec<String>, RegistryProblem> {
    let path = root.join(directory);
    let entries = match fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Vec::new(),
        Err(error) => {
            let location = RegistryLocation { file: directory.into(), line: 1 };
            return Err(location.into_problem(format!("cannot be listed: {error}")));
        }
    };
    let names = entries.iter().map(|entry| format!("{directory}/{}", entry.file_name().to_string_lossy()));
    let mut names: Vec<_> = names.filter(|name| name.ends_with(suffix) && !name.contains("/.")).collect();
    names.sort();
    Ok(names)
}

/// The text, by name, of the entries, notes and source reads at `rev` of the repository that holds `root`.
pub(super) fn read_committed_files(root: &Path, rev: &str, access: FetchOptions) -> Result<BTreeMap<String, String>> {
    let source = Source::open_path(root, access)?;
    let snapshot = source.load_snapshot(Some(rev))?;
    let directory = source.subdirectory().unwrap_or_default();
    let get_name = |file: &SnapshotFile| paths::strip_directory(&file.path, directory).unwrap_or_default().to_owned();
    let is_loaded = |file: &&SnapshotFile| {
        let name = get_name(file);
        let parent = paths::get_parent_directory(&name);
        let is_note_directory = parent == RESEARCH || INDEX_FILES.map(paths::get_parent_directory).contains(&parent);
        name == CLIENTS || INDEX_FILES.contains(&&*name) || is_note_directory && name.ends_with(".md")
    };
    let files: Vec<_> = snapshot.files().iter().filter(is_loaded).collect();
    snapshot.prefetch_blobs(files.iter().copied());
    let load = |file: &SnapshotFile| {
        let bytes = snapshot.read_bytes(file).map_err(|error| anyhow!("{}: {error}", file.path))?;
        Ok((get_name(file), String::from_utf8_lossy(&bytes).into()))
    };
    files.into_iter().map(load).collect()
}

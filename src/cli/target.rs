//! Which client a command reads: `SOURCE` and the options that narrow it.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::clients::CloneArgs;
use super::values::{build_enum_parser, build_language_parser};
use super::{GlobalOptions, names};
use crate::audit::clones::validate_commit_id;
use crate::catalog::Catalog;
use crate::grade::{AnalysisReport, Kind, Options, Reader};
use crate::languages::Language;
use crate::manifest::Manifests;
use crate::registry::{Entry, Registry, Repo, is_commit};
use crate::report::reading::ReportContext;
use crate::report::text;
use crate::source::{Snapshot, Source};
use crate::syntax::grammar::Grammar;

#[derive(clap::Args)]
#[group(id = "target")]
pub struct Args {
    /// A repository, directory, git URL, owner/name, package or registry client id
    ///
    /// A repository may be a work tree, or bare, shallow or blobless. A directory inside one means the same as --path.
    /// owner/name is on GitHub. A package is pypi:NAME@VERSION, npm:NAME@VERSION or crate:NAME@VERSION. A client of
    /// the registry is read at its pinned commit, with the kind, paths and language that its entry records.
    pub source: String,
    /// A branch, tag or commit id; uncommitted edits are never read [default: HEAD, or a registry client's pin]
    #[arg(long, value_name = "REV")]
    pub rev: Option<String>,
    /// The client's id in the registry [default: that of the entry for this repository, else the source's name]
    #[arg(long, value_name = "ID")]
    pub id: Option<String>,
    /// What the client is; outside a host, unused public API is opt-in and not dead [default: recorded, else inferred]
    #[arg(long, value_parser = build_enum_parser::<Kind>())]
    pub kind: Option<Kind>,
    /// Read only the clients in this directory; their callers and settings are still sought everywhere. Repeatable
    #[arg(long, value_name = "DIR")]
    pub path: Vec<String>,
    /// The binding to read, where a repository has clients in several languages [default: recorded, else the fullest]
    #[arg(long, value_name = "NAME", value_parser = build_language_parser())]
    pub language: Option<Language>,
    #[command(flatten)]
    pub clones: CloneArgs,
    /// Take no shortcut: parse every source file or, in a history, read every commit
    #[arg(long, hide = true)]
    pub exhaustive: bool,
}

/// A client, ready to be read.
pub struct ReadTarget {
    pub id: String,
    /// The user gave no id, so an entry of that name may be another client's.
    pub is_id_inferred: bool,
    /// The id of the entry that `options.language` comes from.
    language_entry: Option<String>,
    pub source: Source,
    /// The repository's URL, the package, or else the path that the user gave.
    pub origin: String,
    /// `None` is the source's default.
    pub rev: Option<String>,
    pub options: Options,
    pub catalog: Catalog,
    pub registry: Option<Registry>,
}

impl ReadTarget {
    pub fn open(args: &Args, global: &GlobalOptions) -> Result<Self> {
        let registry =
            Registry::find_root(global.registry.as_deref())?.map(|root| Registry::open(&root)).transpose()?;
        let catalog = global.load_catalog()?;
        let named = registry.as_ref().map(|registry| find_named_client(registry, &args.source)).transpose()?.flatten();
        let source = match named {
            Some(entry) => args.clones.open_clones(global)?.open_entry_source(entry)?,
            None => Source::open(&args.source, global.to_fetch_options())?,
        };
        let pin = named.and_then(|entry| entry.pin.as_ref()?.commit.as_deref()).filter(|_| args.rev.is_none());
        let rev = pin.map(validate_commit_id).transpose()?.map(String::from).or(args.rev.clone());
        let origin = get_origin(&source).or_else(|| Some(named?.repo()?.url.clone())).unwrap_or(args.source.clone());
        let paths = resolve_scope(&source, &args.path);

        let entries = registry.as_ref().map_or(&[][..], |registry| &registry.entries);
        let id = match args.id.as_ref().or(named.map(|entry| &entry.id)) {
            Some(id) => id.clone(),
            None => infer_id(&source, &origin, paths.as_deref(), entries)?,
        };
        let is_id_inferred = args.id.is_none() && named.is_none();
        let mut entry = entries.iter().find(|entry| entry.id == id).or(named);
        if entry.take_if(|entry| is_id_inferred && is_unrelated_clone(&source, entry)).is_some() {
            global.print_warning(format_args!(
                "the entry {id} is not used, since this clone has no remote and lacks its pinned commit; \
                 if it is that client, pass --id {id}"
            ));
        }
        let recorded = entry.map(Entry::build_read_options).unwrap_or_default();
        let language_entry = entry.filter(|_| args.language.is_none()).map(|entry| entry.id.clone());
        let (kind, paths) = (args.kind.or(recorded.kind), paths.unwrap_or(recorded.paths));
        let options =
            Options { kind, paths, language: args.language.or(recorded.language), exhaustive: args.exhaustive };
        Ok(Self { id, is_id_inferred, language_entry, source, origin, rev, options, catalog, registry })
    }

    /// Excludes other writers, and loads the registry again with whatever they wrote during the read.
    pub fn lock_registry(&mut self) -> Result<()> {
        self.registry = self.registry.take().map(|registry| Registry::open_locked(&registry.root)).transpose()?;
        Ok(())
    }

    /// What the registry records of the client.
    pub fn find_entry(&self) -> Option<&Entry> {
        let entry = self.registry.as_ref()?.find_entry(&self.id);
        entry.filter(|entry| !self.is_id_inferred || !is_unrelated_clone(&self.source, entry))
    }

    /// The branch or tag that is read, if it has a name.
    pub fn get_ref_name(&self) -> Option<&str> {
        let pin = self.find_entry().and_then(|entry| entry.pin.as_ref()).filter(|pin| pin.commit == self.rev);
        let named = self.rev.as_deref().filter(|rev| !is_commit(rev) && *rev != "HEAD" && !rev.contains(['~', '^']));
        named.or(pin.and_then(|pin| pin.branch.as_deref()))
    }

    /// The files at `rev`, which must hold each `--path`.
    pub fn open_snapshot(&self, rev: Option<&str>) -> Result<Snapshot> {
        let snapshot = self.source.load_snapshot(rev)?;
        for path in &self.options.paths {
            if snapshot.get_file(path).is_none() && snapshot.list_files_in(path).is_empty() {
                let mut directories: Vec<&str> =
                    snapshot.files().iter().filter_map(|file| Some(file.path.rsplit_once('/')?.0)).collect();
                directories.sort_unstable();
                directories.dedup();
                let hint = match names::find_similar_names(path, directories) {
                    near if near.is_empty() => "name a committed directory, from the repository's root".into(),
                    near => format!("the nearest: {}", near.join(", ")),
                };
                bail!("--path {path} matches nothing in {}; {hint}", self.origin);
            }
        }
        Ok(snapshot)
    }

    /// Says so if the client has edits in the work tree, which a read of `read.commit` does not see.
    pub fn describe_uncommitted_edits(&self, read: &AnalysisReport) -> Option<String> {
        let commit = read.commit.as_ref().filter(|_| self.rev.as_deref().is_none_or(|rev| !is_commit(rev)))?;
        let packages = read.clients.iter().map(|client| client.package.as_str());
        let directories: Vec<&str> = packages.chain(read.paths.iter().map(String::as_str)).collect();
        let edits = match self.source.get_repository().and_then(|it| it.list_uncommitted_files(commit, &directories)) {
            Ok(mut files) => {
                files.retain(|path| Grammar::from_path(path).is_some() || Manifests::is_manifest(path));
                match &files[..] {
                    [] => return None,
                    [file] => format!("the uncommitted edits to {file}"),
                    [file, others @ ..] => format!(
                        "the uncommitted edits to {file} and {}",
                        text::format_count(others.len(), "other file")
                    ),
                }
            }
            Err(error) => format!("any uncommitted edits, which cannot be listed: {error:#}"),
        };
        Some(format!("This read is of commit {}, without {edits}.", text::shorten_commit(&commit.id)))
    }

    /// Reads `snapshot`. If the entry's language has no client, a notice says how to select another.
    pub fn read_snapshot(&self, reader: &Reader, snapshot: &Snapshot) -> Result<AnalysisReport> {
        let mut read = reader.read(snapshot, &self.options)?;
        let recorded = self.language_entry.as_ref().zip(self.options.language).filter(|_| read.clients.is_empty());
        read.notices.extend(recorded.map(|(id, language)| {
            format!(
                "The language {} is the metadata.sdk.language of the entry {id}. Select another with --language, \
                 or pass another --id if this is not that client.",
                language.name()
            )
        }));
        Ok(read)
    }

    pub fn create_reader(&self) -> Reader<'_> {
        Reader::new(&self.catalog)
    }

    pub fn build_report_context<'a>(&'a self, read: &'a AnalysisReport, snapshot: &'a Snapshot) -> ReportContext<'a> {
        ReportContext { id: &self.id, origin: &self.origin, read, snapshot, catalog: &self.catalog }
    }
}

/// The client that `spec` names, if it is a bare word and no file or directory has that name.
fn find_named_client<'a>(registry: &'a Registry, spec: &str) -> Result<Option<&'a Entry>> {
    if spec.contains(['/', '\\', ':']) || Path::new(spec).exists() {
        return Ok(None);
    }
    registry.require_entry(spec).map(Some).with_context(|| format!("there is no directory `{spec}` here"))
}

/// Whether `source` is a clone that has no remote and lacks the pin of `entry`, so that they share at most a name.
fn is_unrelated_clone(source: &Source, entry: &Entry) -> bool {
    let clone = source.get_repository().ok().filter(|clone| clone.origin().is_none());
    let pin = entry.pin.as_ref().and_then(|pin| pin.commit.as_deref()).filter(|pin| is_commit(pin));
    clone.zip(pin).is_some_and(|(clone, pin)| clone.resolve_commit(pin).is_err())
}

fn get_origin(source: &Source) -> Option<String> {
    source.release().map(ToString::to_string).or_else(|| Some(source.get_repository().ok()?.origin()?.to_owned()))
}

/// The id of the entry for this repository and scope, else one made from the source's name.
fn infer_id(source: &Source, origin: &str, paths: Option<&[String]>, entries: &[Entry]) -> Result<String> {
    let repo = source.get_repository().ok().and_then(|repository| Repo::parse(repository.origin()?));
    let mut candidates: Vec<&Entry> =
        entries.iter().filter(|entry| repo.is_some() && entry.repo() == repo.as_ref()).collect();
    let in_scope = |entry: &&Entry| Some(entry.replay.scope.as_slice()) == paths;
    if candidates.iter().any(in_scope) {
        candidates.retain(in_scope);
    }
    match candidates[..] {
        [] => {}
        [entry] => return Ok(entry.id.clone()),
        _ => {
            let ids: Vec<&str> = candidates.iter().map(|entry| entry.id.as_str()).collect();
            bail!("the registry has several clients in {origin}: {}; choose one with --id", ids.join(", "));
        }
    }
    let directory = std::fs::canonicalize(origin).ok().map(|path| path.to_string_lossy().into_owned());
    let path = source.release().map(|release| release.name().to_owned()).or(directory).unwrap_or_else(|| origin.into());
    let mut parts = path.rsplit(['/', '\\', ':']).map(|part| part.trim_end_matches(".git"));
    let id = format_client_id(parts.find(|part| !part.is_empty()).unwrap_or_default());
    // Another repository's entry is not this client's, though they share a name.
    let taken = entries.iter().any(|entry| entry.id == id && entry.repo().is_some());
    Ok(repo.filter(|_| taken).map_or(id, |repo| format_client_id(&repo.name)))
}

fn format_client_id(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "client".into() } else { words.join("-").to_lowercase() }
}

/// `paths` from the repository's root, if the user narrowed the source at all. A directory as `SOURCE` is where they start.
fn resolve_scope(source: &Source, paths: &[String]) -> Option<Vec<String>> {
    let from_root = |path: &str| {
        let parts = source.subdirectory().into_iter().chain([path]).flat_map(|path| path.split(['/', '\\']));
        parts.filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
    };
    let paths: Vec<String> = match paths {
        [] => vec![source.subdirectory()?.to_owned()],
        _ => paths.iter().map(|path| from_root(path)).collect(),
    };
    Some(if paths.iter().any(String::is_empty) { Vec::new() } else { paths })
}

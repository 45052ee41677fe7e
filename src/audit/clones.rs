//! Finds the code that a registry cites: a clone that the user named, one in the clones directory, or the cache.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustc_hash::FxHashMap;

use crate::registry::{Citation, CitationTarget, Entry, Pin, Repo, TextFile, is_commit};
use crate::source::{BranchLookup, FetchOptions, PackageRelease, Snapshot, Source};

/// The file in the clones directory that lists `name<TAB>url` lines.
const INDEX_FILE: &str = "repos.tsv";

/// Opens each source once, and is usable from any thread.
pub struct Clones {
    /// `--repo ID=PATH`.
    given: Vec<(String, PathBuf)>,
    directory: Option<PathBuf>,
    listed: Vec<(PathBuf, Repo)>,
    /// The registry's own checkout, in which its citations of itself resolve.
    registry_root: Option<PathBuf>,
    access: FetchOptions,
    opened: Mutex<FxHashMap<String, Arc<SourceCell>>>,
}

type SourceCell = OnceLock<Result<Source, String>>;

impl Clones {
    pub fn new(
        given: Vec<(String, PathBuf)>,
        directory: Option<PathBuf>,
        registry_root: Option<PathBuf>,
        access: FetchOptions,
    ) -> Result<Self> {
        let mut listed = Vec::new();
        if let Some(directory) = &directory {
            ensure!(
                directory.is_dir(),
                "the clones directory {} does not exist; create it, or name another",
                directory.display()
            );
            if directory
                .join(INDEX_FILE)
                .try_exists()
                .with_context(|| format!("cannot read {}", directory.display()))?
            {
                listed = read_index(directory)?;
            }
        }
        Ok(Self { given, directory, listed, registry_root, access, opened: Mutex::default() })
    }

    /// The clone of a client's own repository.
    pub fn open_entry_source(&self, entry: &Entry) -> Result<Source> {
        match (self.get_explicit_path(&entry.id), entry.repo()) {
            (Some(path), _) => self.open_path(path),
            (None, Some(repo)) => self.open_repo(&entry.id, repo),
            (None, None) if entry.pin.is_none() => match entry.find_release() {
                Some(release) => self.open_release(release),
                None => bail!("the entry of {} records no metadata.source", entry.id),
            },
            (None, None) if entry.value["metadata"]["source"]["repo"].is_null() => self.open_by_client_id(&entry.id),
            (None, None) => bail!("metadata.source.repo of {} is not an https or ssh address", entry.id),
        }
    }

    /// The repository or package that a citation points into.
    pub fn open_citation_source(&self, citation: &Citation) -> Result<Source> {
        match (&citation.target, self.get_explicit_path(&citation.client)) {
            (CitationTarget::Own(_), Some(path)) => self.open_path(path),
            (CitationTarget::Own(repo), None) => self.open_repo(&citation.client, repo),
            (CitationTarget::Other(repo), _) => {
                self.find_registry_checkout(citation).map_or_else(|| self.open_repo("", repo), Ok)
            }
            (CitationTarget::Package(release), _) => self.open_release(release),
            _ if citation.is_unattributed() => self.open_by_client_id(&citation.client),
            (CitationTarget::Unknown(text), _) => bail!("`{text}` is neither a package nor an https or ssh repository"),
        }
    }

    /// The registry's checkout, if it holds the cited commit. A fork or a copy has another remote, or none.
    fn find_registry_checkout(&self, citation: &Citation) -> Option<Source> {
        let commit = citation.commit.as_deref().filter(|commit| is_commit(commit))?;
        let source = self.open_path(self.registry_root.as_ref()?).ok()?;
        source.get_repository().and_then(|repository| repository.resolve_commit(commit)).is_ok().then_some(source)
    }

    /// The files at the entry's pin.
    pub fn open_pinned_snapshot(&self, entry: &Entry) -> Result<Snapshot> {
        let commit = |pin: &Pin| pin.commit.clone().context("the entry records no metadata.source.checkedCommit");
        let commit = entry.pin.as_ref().map(commit).transpose()?;
        self.open_entry_source(entry)?.load_snapshot(commit.as_deref().map(validate_commit_id).transpose()?)
    }

    /// Closes the open sources and frees their packs and objects. Failures stay cached.
    pub fn close_all(&self) {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        opened.retain(|_, source| !source.get().is_some_and(Result::is_ok));
    }

    /// How to find a client's head: a `--repo` is taken as it is, and any other clone is fetched.
    pub fn get_tip(&self, client: &str) -> BranchLookup {
        if self.get_explicit_path(client).is_some() { BranchLookup::Local } else { BranchLookup::Remote }
    }

    /// The path that `--repo` gives for a client.
    pub fn get_explicit_path(&self, client: &str) -> Option<&Path> {
        self.given.iter().rfind(|(id, _)| id == client).map(|(_, path)| path.as_path())
    }

    /// The clone of a client that is known only by its id.
    fn open_by_client_id(&self, client: &str) -> Result<Source> {
        let in_directory = self.directory.as_ref().and_then(|directory| join_within(directory, client));
        let listed = self.listed.iter().find(|(path, _)| Some(path) == in_directory.as_ref());
        match (self.get_explicit_path(client).or(in_directory.as_deref().filter(|path| is_clone(path))), listed) {
            (Some(path), _) => self.open_path(path),
            (None, Some((_, repo))) => self.open_repo(client, repo),
            _ if client.is_empty() => {
                bail!("nothing names the repository; keep the note's `Kind: … · Clients: …` line")
            }
            _ => bail!("nothing says where the code of {client} is; give --registry, or --repo {client}=PATH"),
        }
    }

    fn open_release(&self, release: &PackageRelease) -> Result<Source> {
        self.open_cached(release.to_string(), || Source::open_release(release, self.access))
    }

    fn open_repo(&self, client: &str, repo: &Repo) -> Result<Source> {
        if let Some((path, _)) = self.listed.iter().find(|(path, listed)| listed == repo && is_clone(path)) {
            return self.open_clone(path);
        }
        let names = [client, repo.name.rsplit('/').next().unwrap_or_default(), &repo.name];
        let unlisted =
            names.iter().filter_map(|name| join_within(self.directory.as_ref()?, name)).filter(|path| is_clone(path));
        let is_of_repo = |source: &Source| {
            let origin = source.get_repository().ok().and_then(|clone| Repo::parse(clone.origin()?));
            origin.is_none_or(|origin| origin == *repo)
        };
        for path in unlisted {
            let source = self.open_clone(&path)?;
            if is_of_repo(&source) {
                return Ok(source);
            }
        }
        self.open_cached(repo.home.to_lowercase(), || Source::open_untrusted_url(&repo.url, self.access))
    }

    fn open_path(&self, path: &Path) -> Result<Source> {
        self.open_cached(path.display().to_string(), || Source::open_path(path, self.access))
    }

    fn open_clone(&self, path: &Path) -> Result<Source> {
        self.open_cached(format!("clone {}", path.display()), || Source::open_clone(path, self.access))
    }

    fn open_cached(&self, key: String, open: impl FnOnce() -> Result<Source>) -> Result<Source> {
        let cell = Arc::clone(self.opened.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        cell.get_or_init(|| open().map_err(|error| format!("{error:#}"))).clone().map_err(|error| anyhow!(error))
    }
}

/// `commit`, if it is an id and so can be handed to git.
pub fn validate_commit_id(commit: &str) -> Result<&str> {
    ensure!(is_commit(commit), "`{commit}` is not a commit id of 7 to 40 hex digits");
    Ok(commit)
}

fn is_clone(path: &Path) -> bool {
    path.join(".git").exists() || path.join("HEAD").is_file()
}

/// `name` in `directory`, unless it would lead elsewhere.
fn join_within(directory: &Path, name: &str) -> Option<PathBuf> {
    let is_plain = !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    is_plain.then(|| directory.join(name))
}

/// A line whose URL is not https or ssh can match no entry, and is passed over.
fn read_index(directory: &Path) -> Result<Vec<(PathBuf, Repo)>> {
    let path = directory.join(INDEX_FILE);
    let file = TextFile::read_as(&path, &path.display().to_string())?;
    let mut listed = Vec::new();
    for (line, number) in file.body().lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let fields = line.split_once('\t').or_else(|| line.split_once(' '));
        let (name, rest) =
            fields.ok_or_else(|| file.locate_line(number).into_problem("expected a name, a tab and a URL"))?;
        if name.contains("://") {
            return Err(file.locate_line(number).into_problem("expected the name first, and then the URL").into());
        }
        let url = rest.split_whitespace().next().unwrap_or_default();
        listed.extend(join_within(directory, name.trim().trim_matches('"')).zip(Repo::parse(url.trim_matches('"'))));
    }
    Ok(listed)
}

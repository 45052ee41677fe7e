//! Turns a path, URL or package, and a revision, into a snapshot of files.
//!
//! git2 does all reading. Only fetching runs a program: `git`, `pip`, `npm` or `cargo`.

mod archive;
pub mod cache;
mod directory;
mod fetch;
mod history;
pub mod limits;
mod object;
mod package;
mod remote;
mod repository;
mod revision;
mod snapshot;
mod subprocess;
mod tree;
mod url;
mod work_tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub use cache::ignore_not_found;
pub use directory::resolves_outside;
pub use history::{GitTag, TreeChange};
pub use object::{BlobError, BlobId, Commit, SnapshotFile};
pub use package::{Ecosystem, PackageRelease};
use repository::FetchPolicy;
pub use repository::Repository;
pub use revision::BranchLookup;
pub use snapshot::Snapshot;
pub use subprocess::FetchOptions;
pub use tree::TreeEntry;
use url::GitUrl;
pub use url::{UrlComponents, matches_charset, strip_credentials};

/// A repository, directory or package that snapshots come from. Cheap to clone, and usable from any thread.
#[derive(Clone)]
pub struct Source(SourceKind);

#[derive(Clone)]
enum SourceKind {
    Repository { repository: Arc<Repository>, subdirectory: Option<String> },
    Directory(PathBuf),
    Package { release: PackageRelease, directory: PathBuf },
}

impl Source {
    /// Opens what the user named on the command line.
    pub fn open(spec: &str, fetch_options: FetchOptions) -> Result<Self> {
        let path = Path::new(spec);
        if let Some(release) = PackageRelease::parse(spec) {
            Self::open_release(&release?, fetch_options)
        } else if path.exists() {
            Self::open_path(path, fetch_options)
        } else if let Some(url) = GitUrl::parse(spec) {
            Self::open_url(&url, fetch_options)
        } else if let Some(url) =
            GitUrl::parse_github_shorthand(spec).filter(|_| !path.parent().is_some_and(Path::is_dir))
        {
            Self::open_url(&url, fetch_options)
                .with_context(|| format!("{spec} is not a local directory, so it was looked up on GitHub"))
        } else {
            bail!(
                "{} does not exist; name a directory, a git URL, owner/name on GitHub, pypi:NAME@VERSION, \
                 npm:NAME@VERSION, crate:NAME@VERSION or a client of the registry",
                strip_credentials(spec)
            )
        }
    }

    /// Opens a repository, a directory inside one or a plain directory, as it is: only missing blobs are ever fetched.
    pub fn open_path(path: &Path, fetch_options: FetchOptions) -> Result<Self> {
        Self::open_local(path, FetchPolicy::Never, fetch_options)
    }

    /// As [`Self::open_path`], but a commit that the clone lacks is fetched.
    pub fn open_clone(path: &Path, fetch_options: FetchOptions) -> Result<Self> {
        Self::open_local(path, FetchPolicy::Tracking, fetch_options)
    }

    /// Opens the cached clone of an https or ssh URL, or of `owner/name` on GitHub, that a registry names.
    pub fn open_untrusted_url(url: &str, fetch_options: FetchOptions) -> Result<Self> {
        Self::open_url(&GitUrl::parse_untrusted(url)?, fetch_options)
    }

    /// Opens a published package, downloading it unless it is cached.
    pub fn open_release(release: &PackageRelease, fetch_options: FetchOptions) -> Result<Self> {
        Ok(Self(SourceKind::Package { release: release.clone(), directory: release.fetch_unpacked(fetch_options)? }))
    }

    fn open_url(url: &GitUrl, fetch_options: FetchOptions) -> Result<Self> {
        Ok(Self(SourceKind::Repository {
            repository: Arc::new(Repository::open_cached(url, fetch_options)?),
            subdirectory: None,
        }))
    }

    fn open_local(path: &Path, fetch_policy: FetchPolicy, fetch_options: FetchOptions) -> Result<Self> {
        ensure!(path.exists(), "{} does not exist; check the path", path.display());
        ensure!(path.is_dir(), "{} is a file; name the directory or repository that holds it", path.display());
        Ok(Self(match Repository::discover(path, fetch_policy, fetch_options)? {
            Some((repository, subdirectory)) => {
                SourceKind::Repository { repository: Arc::new(repository), subdirectory }
            }
            None => SourceKind::Directory(path.into()),
        }))
    }

    /// Returns the source's git repository. An error for a plain directory or a package, which have none.
    pub fn get_repository(&self) -> Result<&Repository> {
        match &self.0 {
            SourceKind::Repository { repository, .. } => Ok(repository),
            SourceKind::Directory(path) => {
                bail!("{} is a plain directory, with no commits; name a git repository", path.display())
            }
            SourceKind::Package { release, .. } => {
                bail!("{release} is a package, with no commits; name its git repository")
            }
        }
    }

    /// The package release, if the source is one.
    pub fn release(&self) -> Option<&PackageRelease> {
        if let SourceKind::Package { release, .. } = &self.0 { Some(release) } else { None }
    }

    /// The directory that the user named, if it lies inside the repository. It means the same as `--path`.
    pub fn subdirectory(&self) -> Option<&str> {
        if let SourceKind::Repository { subdirectory, .. } = &self.0 { subdirectory.as_deref() } else { None }
    }

    /// The files at `rev`, or at the default revision.
    pub fn load_snapshot(&self, rev: Option<&str>) -> Result<Snapshot> {
        match &self.0 {
            SourceKind::Repository { repository, .. } => {
                Snapshot::from_commit(repository, repository.resolve_commit(rev.unwrap_or("HEAD"))?)
            }
            SourceKind::Directory(root) | SourceKind::Package { directory: root, .. } => {
                if let Some(rev) = rev {
                    self.get_repository().with_context(|| format!("cannot read revision {rev}"))?;
                }
                Snapshot::from_directory(root)
            }
        }
    }
}

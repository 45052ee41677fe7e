//! A git repository, read through its object store.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use anyhow::{Context, Result, bail};
use git2::{ErrorCode, RepositoryOpenFlags};

use super::remote::{self, Remote};
use super::url::GitUrl;
use super::{BlobError, FetchOptions, SnapshotFile, cache, limits};

/// What a fetch may change, beyond adding missing blobs.
pub(super) enum FetchPolicy {
    Never,
    /// The user's clone: only its remote-tracking branches.
    Tracking,
    /// The cache's own clone: all its branches and tags.
    Mirror(cache::CacheSlot),
}

/// A clone, usable from any thread.
pub struct Repository {
    /// The path or URL by which messages name it.
    pub(super) name: String,
    pub(super) git_dir: PathBuf,
    pub(super) remote: Option<Remote>,
    pub(super) fetch_policy: FetchPolicy,
    pub(super) fetch_options: FetchOptions,
    origin: Option<String>,
    /// A handle inflates one object at a time, so each thread borrows its own.
    idle_handles: Mutex<Vec<git2::Repository>>,
}

impl Repository {
    /// Opens the repository that contains `path`, and returns `path` relative to its root. `None` if none tracks it.
    pub(super) fn discover(
        path: &Path,
        fetch_policy: FetchPolicy,
        fetch_options: FetchOptions,
    ) -> Result<Option<(Self, Option<String>)>> {
        let git = match open_git_repository(path, RepositoryOpenFlags::empty()) {
            Ok(git) => git,
            Err(error) if error.code() == ErrorCode::NotFound && !path.join(".git").exists() => return Ok(None),
            Err(error) if error.code() == ErrorCode::Owner => bail!(
                "the repository at {} belongs to another user; if you trust it, add its full path with \
                 `git config --global --add safe.directory`",
                path.display()
            ),
            Err(error) => {
                bail!("cannot open the repository at {}: {}; clone it again", path.display(), error.message())
            }
        };
        let directory = path.canonicalize()?;
        let mut subdirectory = None;
        if let Some(root) =
            git.workdir().filter(|_| !git.path().canonicalize().is_ok_and(|git_dir| directory.starts_with(git_dir)))
            && let Ok(relative_path) = directory.strip_prefix(root.canonicalize()?)
            && relative_path != Path::new("")
        {
            let tracked = git.head().and_then(|head| head.peel_to_tree()?.get_path(relative_path));
            if !tracked.is_ok_and(|entry| entry.kind() == Some(git2::ObjectType::Tree)) {
                return Ok(None);
            }
            subdirectory = Some(relative_path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"));
        }
        Ok(Some((Self::new(git, path.display().to_string(), None, fetch_policy, fetch_options)?, subdirectory)))
    }

    /// The cache's blobless clone of `url`, made on first use.
    pub(super) fn open_cached(url: &GitUrl, fetch_options: FetchOptions) -> Result<Self> {
        let slot = cache::CacheSlot::for_source(&url.to_cache_key())?;
        let mut is_new = false;
        let directory = slot.get_or_populate(fetch_options, |staging| {
            is_new = true;
            remote::clone_blobless(url, staging, fetch_options)
        })?;
        let git = open_git_repository(&directory, RepositoryOpenFlags::NO_SEARCH)
            .with_context(|| format!("the cached clone of {url} is corrupt; run `mcp-evidence cache clear`"))?;
        let repository = Self::new(git, url.to_string(), Some(url), FetchPolicy::Mirror(slot), fetch_options)?;
        if let Some(remote) = repository.remote.as_ref().filter(|_| is_new) {
            remote.mirror_update_result.get_or_init(|| Ok(()));
        }
        Ok(repository)
    }

    fn new(
        git: git2::Repository,
        name: String,
        input_url: Option<&GitUrl>,
        fetch_policy: FetchPolicy,
        fetch_options: FetchOptions,
    ) -> Result<Self> {
        let remote = Remote::from_config(&git, input_url)?;
        let configured = remote.as_ref().and_then(|remote| GitUrl::parse(&remote.url));
        let origin = input_url.or(configured.as_ref()).map(GitUrl::to_citation_url);
        Ok(Self {
            name,
            git_dir: git.path().into(),
            remote,
            fetch_policy,
            fetch_options,
            origin,
            idle_handles: Mutex::new(vec![git]),
        })
    }

    pub(super) fn with_handle<T>(&self, operation: impl FnOnce(&git2::Repository) -> Result<T>) -> Result<T> {
        let handle = lock_mutex(&self.idle_handles).pop();
        let git = handle.map_or_else(|| open_git_repository(&self.git_dir, RepositoryOpenFlags::NO_SEARCH), Ok)?;
        let result = operation(&git);
        lock_mutex(&self.idle_handles).push(git);
        result
    }

    pub fn git_directory(&self) -> &Path {
        &self.git_dir
    }

    /// The repository's URL, without credentials.
    pub fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    /// Fetches, in one batch, those of `files` that a blobless clone lacks. They may be of many commits.
    pub fn prefetch_blobs<'a>(&self, files: impl IntoIterator<Item = &'a SnapshotFile>) {
        self.fetch_objects(files.into_iter().map(|file| file.id));
    }

    /// Reads the blob of `file`. One that was not passed to [`Self::prefetch_blobs`] is fetched in its own request.
    pub fn read_bytes(&self, file: &SnapshotFile) -> Result<Vec<u8>, BlobError> {
        let read = || {
            self.with_handle(|git| {
                let objects = git.odb()?;
                let fits = objects.read_header(file.id)?.0 <= limits::MAX_FILE_BYTES;
                Ok(if fits { Some(objects.read(file.id)?.data().to_vec()) } else { None })
            })
        };
        let found = read().or_else(|_| {
            self.prefetch_blobs([file]);
            read()
        });
        BlobError::reject_lfs_pointer(found.map_err(|_| BlobError::Missing)?.ok_or(BlobError::TooLarge)?)
    }
}

pub(super) fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The only function that opens a repository.
fn open_git_repository(path: &Path, flags: RepositoryOpenFlags) -> Result<git2::Repository, git2::Error> {
    static CONFIGURED: Once = Once::new();
    // SAFETY: these set libgit2's globals, which only open repositories read, and `CONFIGURED` lets none open before.
    #[allow(unsafe_code)]
    CONFIGURED.call_once(|| unsafe {
        // Git checked each object when it arrived, and zlib's checksum still catches damage on disk.
        git2::opts::strict_hash_verification(false);
        // A failure to set an option only leaves its default.
        let _ = git2::opts::set_extensions(&["partialclone"]);
        // Mapped pages of a pack count as the program's memory, and each pack takes a file descriptor.
        let _ = git2::opts::set_mwindow_size(1 << 20);
        let _ = git2::opts::set_mwindow_mapped_limit(16 << 20);
        let _ = git2::opts::set_mwindow_file_limit(128);
        let _ = git2::opts::set_cache_max_size(16 << 20);
    });
    git2::Repository::open_ext(path, flags, [] as [&Path; 0])
}

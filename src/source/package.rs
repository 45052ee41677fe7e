//! Published packages, downloaded by the user's own `pip`, `npm` and `cargo` in ways that run none of their code.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::url::{matches_charset, strip_credentials};
use super::{FetchOptions, archive, cache, subprocess};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ecosystem {
    Pypi,
    Npm,
    Cargo,
    Go,
    Nuget,
    Maven,
}

impl Ecosystem {
    /// Whether a manifest lists the build features of its package.
    pub fn declares_features(self) -> bool {
        self == Self::Cargo
    }

    /// The prefix of a `SOURCE` argument in this ecosystem.
    fn source_prefix(self) -> &'static str {
        match self {
            Self::Pypi => "pypi:",
            Self::Npm => "npm:",
            Self::Cargo => "crate:",
            Self::Go => "go:",
            Self::Nuget => "nuget:",
            Self::Maven => "maven:",
        }
    }
}

/// One version of a published package. Its name and version are never an option, a path, a URL or a range.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PackageRelease {
    ecosystem: Ecosystem,
    name: String,
    version: String,
}

impl PackageRelease {
    /// Validates an untrusted `name` and `version`.
    pub fn new(ecosystem: Ecosystem, name: &str, version: &str) -> Result<Self> {
        let release = Self { ecosystem, name: name.into(), version: version.into() };
        let scoped =
            name.strip_prefix('@').and_then(|name| name.split_once('/')).filter(|_| ecosystem == Ecosystem::Npm);
        let is_name = |name| matches_charset(name, "-_.");
        let is_exact = match ecosystem {
            Ecosystem::Pypi => version.parse::<pep440_rs::Version>().is_ok(),
            _ => semver::Version::parse(version).is_ok(),
        };
        ensure!(
            scoped.map_or(is_name(name), |(scope, name)| is_name(scope) && is_name(name))
                && is_exact
                && matches_charset(version, "-.+!"),
            "{} is not a package at one exact version; write {}NAME@VERSION, with a version such as 1.2.3",
            strip_credentials(release.to_string().trim_end_matches('@')),
            ecosystem.source_prefix()
        );
        Ok(release)
    }

    /// `None` unless `spec` starts with `pypi:`, `npm:` or `crate:`.
    pub fn parse(spec: &str) -> Option<Result<Self>> {
        [Ecosystem::Pypi, Ecosystem::Npm, Ecosystem::Cargo].into_iter().find_map(|ecosystem| {
            let rest = spec.strip_prefix(ecosystem.source_prefix())?;
            let (name, version) = rest.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((rest, ""));
            Some(Self::new(ecosystem, name, version))
        })
    }

    pub fn ecosystem(&self) -> Ecosystem {
        self.ecosystem
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    /// Returns the package's directory in the cache, downloading and unpacking it if necessary.
    pub(super) fn fetch_unpacked(&self, fetch_options: FetchOptions) -> Result<PathBuf> {
        cache::CacheSlot::for_source(&self.to_string())?.get_or_populate(fetch_options, |directory| {
            // An empty working directory, so that no project's settings or modules reach the program.
            let temp_directory = tempfile::tempdir().context("cannot make a temporary directory")?;
            self.download_archive(temp_directory.path(), fetch_options)?;
            let file = self
                .find_archive(temp_directory.path())
                .with_context(|| format!("cannot find the download of {self}; try again"))?;
            archive::unpack_archive(&file, directory).with_context(|| format!("cannot unpack {self}"))
        })
    }

    fn download_archive(&self, temp_directory: &Path, fetch_options: FetchOptions) -> Result<()> {
        let (programs, options, version_separator): (&[&str], _, _) = match self.ecosystem {
            Ecosystem::Pypi => (
                &["pip", "pip3", "python3 -m pip", "py -m pip"],
                "download --no-deps --only-binary=:all: --ignore-requires-python --no-input --disable-pip-version-check",
                "==",
            ),
            Ecosystem::Npm => (&["npm", "npm.cmd"], "pack --ignore-scripts", "@"),
            Ecosystem::Cargo => (&["cargo"], "info --registry=crates-io --color=never", "@"),
            Ecosystem::Go | Ecosystem::Nuget | Ecosystem::Maven => {
                bail!("cannot download {self}; name its repository instead")
            }
        };
        for program in programs {
            let mut arguments = program.split(' ').chain(options.split(' '));
            let mut command = Command::new(arguments.next().unwrap_or(program));
            command
                .args(arguments)
                .arg(format!("{}{version_separator}{}", self.name, self.version))
                .current_dir(temp_directory);
            if let Some(output) = subprocess::run_command(&mut command, "", &self.to_string(), fetch_options)? {
                let wheel_hint = if self.ecosystem == Ecosystem::Pypi { ", and that it has a wheel" } else { "" };
                let error_message = output.error_message;
                ensure!(
                    output.succeeded,
                    "cannot download {self}: {error_message}; check its name and version{wheel_hint}"
                );
                return Ok(());
            }
        }
        bail!("downloading {self} needs `{}`, which is not on the PATH; install it", programs[0])
    }

    /// Finds the downloaded archive in `temp_directory`, or for a crate in Cargo's cache.
    fn find_archive(&self, temp_directory: &Path) -> Option<PathBuf> {
        let list_files =
            |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        if self.ecosystem != Ecosystem::Cargo {
            return list_files(temp_directory)
                .find(|file| file.extension().is_some_and(|extension| extension == "whl" || extension == "tgz"));
        }
        let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))?;
        let normalize_name = |name: &str| name.to_ascii_lowercase().replace('_', "-");
        let expected_name = normalize_name(&format!("{}-{}.crate", self.name, self.version));
        let crates = list_files(&home.join("registry/cache")).flat_map(|registry| list_files(&registry));
        let matches = crates.filter(|file| {
            file.file_name().is_some_and(|name| normalize_name(&name.to_string_lossy()) == expected_name)
        });
        matches.max_by_key(|file| file.metadata().and_then(|metadata| metadata.modified()).ok())
    }
}

/// Formats the release as a `SOURCE` argument.
impl fmt::Display for PackageRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}@{}", self.ecosystem.source_prefix(), self.name, self.version)
    }
}

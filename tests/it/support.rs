//! Temporary directories, git repositories, and the binary run isolated from the user's cache and settings.

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A temporary working directory with a cache of its own.
pub struct Sandbox {
    root: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { root: TempDir::new().unwrap() };
        fs::create_dir(sandbox.get_path("")).unwrap();
        sandbox
    }

    /// A path below the working directory.
    pub fn get_path(&self, relative: &str) -> PathBuf {
        self.root.path().join("work").join(relative)
    }

    pub fn cache_directory(&self) -> PathBuf {
        self.root.path().join("cache")
    }

    pub fn write_file(&self, relative: &str, content: impl AsRef<[u8]>) {
        write_creating_parents(&self.get_path(relative), content);
    }

    pub fn read_file(&self, relative: &str) -> String {
        fs::read_to_string(self.get_path(relative)).unwrap()
    }

    /// A new repository, on branch `main`, in the directory `name`.
    pub fn create_repo(&self, name: &str) -> TestRepo {
        let repo = TestRepo { path: self.get_path(name), commit_count: Cell::new(0) };
        fs::create_dir_all(&repo.path).unwrap();
        repo.run_git(&["init", "-q", "-b", "main"]);
        repo
    }

    /// Runs git in the working directory.
    pub fn run_git(&self, args: &[&str]) -> String {
        capture_stdout(build_git_command(&self.get_path("")).args(args))
    }

    /// Makes git fetch `url` from `repo`, so that a registry can name an https URL.
    pub fn publish_repo(&self, repo: &TestRepo, url: &str) {
        repo.run_git(&["config", "uploadpack.allowFilter", "true"]);
        let (settings, key) = (self.root.path().join("gitconfig"), format!("url.{}.insteadOf", repo.to_file_url()));
        self.run_git(&["config", "--file", settings.to_str().unwrap(), "--add", &key, url]);
    }

    /// The binary, ready to start in the working directory.
    pub fn build_command(&self) -> Command {
        self.isolate_command(Command::new(env!("CARGO_BIN_EXE_mcp-evidence")))
    }

    fn isolate_command(&self, mut command: Command) -> Command {
        isolate_environment(&mut command);
        command.current_dir(self.get_path("")).env("MCP_EVIDENCE_CACHE", self.cache_directory());
        command.env("GIT_CONFIG_GLOBAL", self.root.path().join("gitconfig"));
        command
    }

    pub fn run_cli(&self, args: &[impl AsRef<OsStr>]) -> RunOutput {
        RunOutput::capture(self.build_command().args(args))
    }

    /// Runs the binary under the resource limits that the shell commands `limits` set.
    #[cfg(unix)]
    pub fn run_cli_with_limits(&self, limits: &str, args: &[&str]) -> RunOutput {
        let script = format!("set -e; {limits}; exec \"$@\"");
        let mut command = self.isolate_command(Command::new("sh"));
        RunOutput::capture(
            command.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_mcp-evidence"), "--jobs", "2"]).args(args),
        )
    }
}

/// A repository with a work tree. Its commits are a day apart, from 2026-01-01, so their ids are reproducible.
pub struct TestRepo {
    pub path: PathBuf,
    commit_count: Cell<i64>,
}

impl TestRepo {
    pub fn write_file(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        write_creating_parents(&self.path.join(relative), content);
        self
    }

    pub fn remove_file(&self, relative: &str) -> &Self {
        fs::remove_file(self.path.join(relative)).unwrap();
        self
    }

    /// Copies in the files of a directory of this project, such as `fixtures/x`.
    pub fn copy_directory(&self, directory: &str) -> &Self {
        copy_recursively(&Path::new(env!("CARGO_MANIFEST_DIR")).join(directory), &self.path);
        self
    }

    /// Writes `files`, commits everything in the work tree, and returns the commit's full id.
    pub fn commit_files(&self, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write_file(path, content);
        }
        let number = self.commit_count.replace(self.commit_count.get() + 1);
        let date = format!("{} +0000", 1_767_268_800 + number * 86_400);
        self.run_git(&["add", "-A"]);
        let mut commit = build_git_command(&self.path);
        commit.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date);
        capture_stdout(commit.args(["commit", "-q", "--allow-empty", "-m", &format!("Commit {}", number + 1)]));
        self.run_git(&["rev-parse", "HEAD"])
    }

    /// Runs git here, and returns its trimmed output.
    pub fn run_git(&self, args: &[&str]) -> String {
        capture_stdout(build_git_command(&self.path).args(args))
    }

    /// The path, as an argument.
    pub fn as_argument(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub fn to_file_url(&self) -> String {
        format!("file://{}", self.as_argument().replace('\\', "/"))
    }
}

/// The exit code and output of a process.
#[derive(Debug)]
pub struct RunOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl RunOutput {
    pub fn capture(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn assert_exit_code(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts exit 2, nothing on stdout, and a message that contains each of `expected_text`.
    #[track_caller]
    pub fn assert_error(self, expected_text: &[&str]) -> Self {
        let run = self.assert_exit_code(2);
        assert_eq!(run.stdout, "");
        for word in expected_text {
            assert!(run.stderr.contains(word), "{word:?} is not in: {}", run.stderr);
        }
        run
    }

    #[track_caller]
    pub fn parse_json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Git in `directory`, isolated from the user's settings.
pub fn build_git_command(directory: &Path) -> Command {
    let mut command = Command::new("git");
    isolate_environment(&mut command);
    command.current_dir(directory).env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "gc.auto=0"]);
    command
}

#[track_caller]
fn capture_stdout(command: &mut Command) -> String {
    RunOutput::capture(command).assert_exit_code(0).stdout.trim().to_owned()
}

/// Drops the variables that would change a run, and lets git reach only local files.
fn isolate_environment(command: &mut Command) {
    let prefixes = ["GIT_", "GITHUB_", "GH_", "CANIMCP_", "MCP_EVIDENCE_", "CLICOLOR", "NO_COLOR", "COLUMNS"];
    for (name, _) in std::env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ALLOW_PROTOCOL", "file");
}

fn write_creating_parents(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn copy_recursively(from: &Path, to: &Path) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_recursively(&entry.path(), &target);
        } else {
            write_creating_parents(&target, fs::read(entry.path()).unwrap());
        }
    }
}

/// Settings for a quick property test that tries the same cases on every run.
pub fn build_proptest_config() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 256, rng_seed, failure_persistence: None, ..Default::default() }
}

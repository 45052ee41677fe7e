//! Runs a program, and measures its time and peak memory.

use std::cell::RefCell;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;

/// In seconds and megabytes.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
    /// On Linux this is never below the benchmark's own size, which therefore holds no large input.
    pub megabytes: f64,
}

impl Cost {
    /// One run, which may find something to act on but must not fail.
    pub fn measure(command: &mut Command) -> Result<Self> {
        let start = Instant::now();
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let mut stderr = String::new();
        child.stderr.take().map(|mut pipe| pipe.read_to_string(&mut stderr)).transpose()?;
        let exit = child.wait4()?;
        let wall = start.elapsed().as_secs_f64();
        ensure!(
            matches!(exit.status.code(), Some(0 | 1)),
            "{:?} failed: {}",
            Vec::from_iter(command.get_args()),
            stderr.trim()
        );
        let cpu = (exit.rusage.utime + exit.rusage.stime).as_secs_f64();
        Ok(Self { wall, cpu, megabytes: exit.rusage.maxrss as f64 / 1e6 })
    }
}

/// One run after another.
impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(runs: I) -> Self {
        runs.fold(Self::default(), |a, b| Self {
            wall: a.wall + b.wall,
            cpu: a.cpu + b.cpu,
            megabytes: a.megabytes.max(b.megabytes),
        })
    }
}

pub struct Runner<'a> {
    pub binary: PathBuf,
    pub run_count: usize,
    pub temp_directory: &'a Path,
    pub failures: RefCell<Vec<String>>,
}

impl Runner<'_> {
    /// The binary in `directory`, offline and with a cache of its own.
    pub fn build_command(&self, directory: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.current_dir(directory).args(args).args(["--offline", "--quiet"]);
        command.env("MCP_EVIDENCE_CACHE", self.temp_directory.join("cache")).env_remove("CANIMCP_CLIENTS_DIR");
        command
    }

    /// One run with an empty cache.
    pub fn measure_cold(&self, directory: &Path, args: &[&str]) -> Result<Cost> {
        let cache = self.temp_directory.join("cache");
        if cache.exists() {
            std::fs::remove_dir_all(cache)?;
        }
        Cost::measure(&mut self.build_command(directory, args))
    }

    /// The least time and the most memory of several cold runs. A failure is noted, so that the other commands still run.
    pub fn measure_best(&self, directory: &Path, args: &[&str]) -> Cost {
        self.measure_repeatedly(directory, args).unwrap_or_else(|error| {
            self.failures.borrow_mut().push(error.to_string());
            Cost { wall: f64::NAN, cpu: f64::NAN, megabytes: f64::NAN }
        })
    }

    fn measure_repeatedly(&self, directory: &Path, args: &[&str]) -> Result<Cost> {
        let mut best = self.measure_cold(directory, args)?;
        for _ in 1..if best.wall > 10.0 { 1 } else { self.run_count } {
            let run = self.measure_cold(directory, args)?;
            best = Cost {
                wall: best.wall.min(run.wall),
                cpu: best.cpu.min(run.cpu),
                megabytes: best.megabytes.max(run.megabytes),
            };
        }
        Ok(best)
    }
}

pub fn build_git_command(directory: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(directory);
    command
}

/// The trimmed output of a command that must succeed.
pub fn capture_stdout(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

//! Published packages as sources, with stub scripts for `pip`, `npm` and `cargo`.

#![cfg(unix)]

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::sample::{APP_PATH, LIST_PROMPTS, build_app_source};
use crate::support::{RunOutput, Sandbox};

const CLIENT: &str = "from mcp import ClientSession\n";

/// Reads `source` with a `program` that records its arguments and copies `archive` to `target`.
fn read_archive(sandbox: &Sandbox, source: &str, program: &str, archive: &[u8], target: &str) -> RunOutput {
    sandbox.write_file("archive", archive);
    let work = sandbox.get_path("").display().to_string();
    let copy = format!("mkdir -p \"$(dirname \"{target}\")\" && cp '{work}/archive' \"{target}\"");
    read_with_script(sandbox, source, program, &format!("echo \"$*\" >> '{work}/calls'\n{copy}"))
}

fn read_with_script(sandbox: &Sandbox, source: &str, program: &str, script: &str) -> RunOutput {
    // `cp` makes the program: a file that this process had open for writing could still be busy when it is run.
    sandbox.write_file("script", format!("#!/bin/sh\n{script}\n"));
    let path = sandbox.get_path("bin").join(program);
    std::fs::create_dir_all(sandbox.get_path("bin")).unwrap();
    RunOutput::capture(std::process::Command::new("cp").arg(sandbox.get_path("script")).arg(&path)).assert_exit_code(0);
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    let search = format!("{}:{}", sandbox.get_path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = sandbox.build_command();
    RunOutput::capture(
        command
            .env("PATH", search)
            .env("CARGO_HOME", sandbox.get_path("cargo"))
            .args(["read", source, "--format", "json"]),
    )
}

fn build_wheel(files: &[(&str, &str)]) -> Vec<u8> {
    let mut wheel = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in files {
        wheel.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        wheel.write_all(content.as_bytes()).unwrap();
    }
    wheel.finish().unwrap().into_inner()
}

/// Each entry has a name, a type and the size that its header claims. A regular file holds [`CLIENT`].
fn build_tarball(entries: &[(&str, tar::EntryType, usize)]) -> Vec<u8> {
    let mut tarball = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, kind, size) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(*size as u64);
        header.set_link_name("../../..").unwrap();
        header.set_cksum();
        tarball.append(&header, &CLIENT.as_bytes()[..CLIENT.len().min(*size)]).unwrap();
    }
    tarball.into_inner().unwrap().finish().unwrap()
}

fn build_file_entry(name: &str) -> (&str, tar::EntryType, usize) {
    (name, tar::EntryType::Regular, CLIENT.len())
}

/// The files that were unpacked, from the package's root.
fn list_unpacked_files(sandbox: &Sandbox) -> Vec<String> {
    let listing = sandbox.run_cli(&["cache", "--format", "json"]).assert_exit_code(0).parse_json();
    let root = PathBuf::from(listing["entries"][0]["folder"].as_str().unwrap()).join("content");
    let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.map(|entry| entry.path().strip_prefix(&root).unwrap().display().to_string()).collect()
}

#[test]
fn a_wheel_is_downloaded_once_and_never_built() {
    let sandbox = Sandbox::new();
    let archive = build_wheel(&[("app/client.py", CLIENT)]);
    for _ in 0..2 {
        assert!(read_archive(&sandbox, "pypi:app@1.0", "pip", &archive, "app.whl").assert_exit_code(0).parse_json()["commit"].is_null());
    }
    let calls = sandbox.read_file("calls");
    assert!(calls.starts_with("download --no-deps --only-binary=:all:") && calls.ends_with(" app==1.0\n"), "{calls}");
    assert_eq!(calls.lines().count(), 1);
    assert_eq!(list_unpacked_files(&sandbox), ["app/client.py"]);
    sandbox.run_cli(&["read", "pypi:app@1.0", "--offline"]).assert_exit_code(0);
    sandbox.run_cli(&["read", "pypi:app@1.0", "--rev", "main"]).assert_error(&["pypi:app@1.0", "no commits"]);
}

#[test]
fn an_entry_moves_to_a_later_release_only_once_its_differences_are_settled() {
    let sandbox = Sandbox::new();
    for (version, statements) in [("1.0", &[][..]), ("2.0", &[LIST_PROMPTS])] {
        let metadata =
            format!("Name: notes\nVersion: {version}\nHome-page: https://notes.example\nRequires-Dist: mcp==1.25.0\n");
        let archive =
            build_wheel(&[(APP_PATH, &build_app_source(statements)), ("notes.dist-info/METADATA", &metadata)]);
        read_archive(&sandbox, &format!("pypi:notes@{version}"), "pip", &archive, "notes.whl").assert_exit_code(0);
    }
    sandbox.write_file("data/clients.json", "{}\n");
    let write = |args: &[&str]| sandbox.run_cli(&[&["read", "--offline", "--write", "--kind", "sdk"], args].concat());
    write(&["pypi:notes@1.0"]).assert_exit_code(0);
    let before = sandbox.read_file("data/clients.json");
    assert!(write(&["pypi:notes@2.0"]).assert_exit_code(1).stdout.contains("not settled"));
    assert_eq!(sandbox.read_file("data/clients.json"), before);
    write(&["pypi:notes@2.0", "--take", "prompts"]).assert_exit_code(0);
    assert!(sandbox.read_file("data/clients.json").contains("notes@2.0"));
    sandbox.run_cli(&["verify", "--offline"]).assert_exit_code(0);
}

#[test]
fn an_npm_package_runs_no_script_and_keeps_no_link() {
    let sandbox = Sandbox::new();
    let archive =
        build_tarball(&[("package/out", tar::EntryType::Symlink, 0), build_file_entry("package/out/client.py")]);
    read_archive(&sandbox, "npm:@acme/app@1.0.0", "npm", &archive, "app.tgz").assert_exit_code(0);
    assert_eq!(sandbox.read_file("calls"), "pack --ignore-scripts @acme/app@1.0.0\n");
    assert_eq!(list_unpacked_files(&sandbox), ["out/client.py"]);
}

#[test]
fn a_crate_comes_from_cargos_cache() {
    let sandbox = Sandbox::new();
    let target = "$CARGO_HOME/registry/cache/index/my_app-1.0.0.crate";
    read_archive(
        &sandbox,
        "crate:my-app@1.0.0",
        "cargo",
        &build_tarball(&[build_file_entry("my_app-1.0.0/src/lib.rs")]),
        target,
    )
    .assert_exit_code(0);
    assert_eq!(list_unpacked_files(&sandbox), ["src/lib.rs"]);
}

#[test]
fn an_archive_that_escapes_or_is_too_large_is_refused() {
    let sandbox = Sandbox::new();
    let npm = |archive: &[u8]| read_archive(&sandbox, "npm:app@1.0.0", "npm", archive, "app.tgz");
    npm(&build_tarball(&[build_file_entry("package/../../../../x.py")]))
        .assert_error(&["npm:app@1.0.0", "outside the package"]);
    npm(&build_tarball(&[("package/x.py", tar::EntryType::Regular, 1 << 30)])).assert_error(&["limit of 512 MiB"]);
    npm(b"not an archive").assert_error(&["cannot unpack npm:app@1.0.0"]);
    read_archive(&sandbox, "pypi:app@1", "pip", &build_wheel(&[("../x.py", CLIENT)]), "app.whl")
        .assert_error(&["../x.py", "outside"]);
    assert_eq!(std::fs::read_dir(sandbox.cache_directory()).unwrap().count(), 0);
}

#[test]
fn a_missing_package_or_program_is_named() {
    let sandbox = Sandbox::new();
    let script = "echo 'ERROR: No matching distribution at https://me:hush@index.invalid/' >&2; exit 1";
    let run = read_with_script(&sandbox, "pypi:app@9", "pip", script)
        .assert_error(&["pypi:app@9", "No matching distribution"]);
    assert!(!run.stderr.contains("hush"));
    let without_programs =
        RunOutput::capture(sandbox.build_command().env("PATH", sandbox.get_path("")).args(["read", "npm:app@1.0.0"]));
    without_programs.assert_error(&["needs `npm`"]);
    sandbox.run_cli(&["read", "pypi:app@9", "--offline"]).assert_error(&["not in the cache"]);
}

#[test]
fn a_package_is_a_name_and_an_exact_version() {
    let sandbox = Sandbox::new();
    for source in [
        "pypi:app",
        "pypi:--help@1",
        "npm:../app@1.0.0",
        "npm:a/b@1.0.0",
        "npm:app@latest",
        "npm:@acme/app",
        "crate:app@^1",
    ] {
        sandbox.run_cli(&["read", source, "--offline"]).assert_error(&[source, "NAME@VERSION"]);
    }
}

#[test]
fn a_package_may_be_cited_by_the_paths_of_its_repository() {
    let sandbox = Sandbox::new();
    let archive = build_wheel(&[("app/client.py", CLIENT)]);
    read_archive(&sandbox, "pypi:app@1.0", "pip", &archive, "app.whl").assert_exit_code(0);
    let paths = ["src/app/client.py:1", "app/gone.py", "app_types/client.py"];
    let records = paths.map(|path| serde_json::json!({"source": "pypi:app@1.0", "path": path}));
    sandbox.write_file("data/clients.json", serde_json::json!({"a": {"tools": {"evidence": records}}}).to_string());
    let result = sandbox.run_cli(&["verify", "--offline", "--format", "json"]).assert_exit_code(1).parse_json();
    assert_eq!([0, 1, 2].map(|index| result["citations"][index]["state"].clone()), ["ok", "broken", "unchecked"]);
}

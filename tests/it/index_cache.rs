//! The disk cache of word filters, IR and reports, which never changes what a read prints.

use std::fs;
use std::path::PathBuf;

use crate::fixtures::Fixture;
use crate::support::RunOutput;

const READ: [&str; 4] = ["read", "client", "--format", "json"];

/// Returns a fixture, and the output of reading it with the cache off.
fn create_fixture() -> (Fixture, String) {
    let fixture = Fixture::new("typescript/worker");
    let expected = read_with_env(&fixture, "MCP_EVIDENCE_INDEX_LIMIT", "0");
    assert!(expected.contains("\"full\"") && list_packs(&fixture).is_empty());
    (fixture, expected)
}

fn read(fixture: &Fixture) -> String {
    read_with_env(fixture, "MCP_EVIDENCE_INDEX_LIMIT", "1")
}

fn read_with_env(fixture: &Fixture, variable: &str, value: &str) -> String {
    let output =
        RunOutput::capture(fixture.sandbox.build_command().args(READ).env(variable, value)).assert_exit_code(0);
    assert_eq!(output.stderr, "");
    output.stdout
}

fn list_packs(fixture: &Fixture) -> Vec<PathBuf> {
    let paths =
        walkdir::WalkDir::new(fixture.sandbox.cache_directory()).into_iter().flatten().map(|entry| entry.into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "pack")).collect()
}

#[test]
fn warm_read_matches_cold_read_and_stores_nothing_new() {
    let (fixture, expected) = create_fixture();
    assert_eq!(read(&fixture), expected);
    let [pack] = &list_packs(&fixture)[..] else { panic!("expected one pack") };
    let content = fs::read(pack).unwrap();
    assert_eq!(read(&fixture), expected);
    assert_eq!(fs::read(pack).unwrap(), content);

    assert!(fixture.sandbox.run_cli(&["cache", "clear"]).assert_exit_code(0).stdout.contains("index"));
    assert!(list_packs(&fixture).is_empty());
}

#[test]
fn corrupt_pack_changes_no_output() {
    let (fixture, expected) = create_fixture();
    read(&fixture);
    let pack = list_packs(&fixture).remove(0);
    let content = fs::read(&pack).unwrap();
    let flip_bits = |stride: usize| {
        content.iter().enumerate().map(|(index, byte)| byte ^ u8::from(index % stride == stride - 1)).collect()
    };
    for damaged in [flip_bits(5), flip_bits(300), content[..content.len() / 2].to_vec(), vec![0xff; 999], Vec::new()] {
        fs::write(&pack, damaged).unwrap();
        assert_eq!(read(&fixture), expected);
    }
    assert_eq!(fs::read(&pack).unwrap().len(), content.len());
}

#[test]
fn full_cache_evicts_the_least_recently_used_pack() {
    let (fixture, expected) = create_fixture();
    read(&fixture);
    let pack = list_packs(&fixture).remove(0);
    let old_pack = fs::File::create(pack.with_file_name("old.pack")).unwrap();
    old_pack.set_len(1 << 20).and_then(|()| old_pack.set_modified(std::time::UNIX_EPOCH)).unwrap();
    fs::remove_file(&pack).unwrap();
    assert_eq!(read(&fixture), expected);
    assert_eq!(list_packs(&fixture), [pack]);
}

#[test]
fn unwritable_cache_changes_no_output() {
    let (fixture, expected) = create_fixture();
    // A file in place of the directory rejects writes even from a privileged user.
    fixture.sandbox.write_file("not-a-directory", "");
    assert_eq!(read_with_env(&fixture, "MCP_EVIDENCE_CACHE", "not-a-directory"), expected);
}

#[test]
fn changed_query_does_not_reuse_cached_ir() {
    let (fixture, expected) = create_fixture();
    read(&fixture);
    fixture.sandbox.write_file("rules/queries/typescript/facts.scm", "(program) @skip");
    let output = fixture.sandbox.run_cli(&[&READ[..], &["--rules", "rules"]].concat()).assert_exit_code(0);
    assert!(!output.stdout.contains("\"full\""));
    assert_eq!(read(&fixture), expected);
}

#[test]
fn cached_report_is_used_only_for_the_same_options_and_rules() {
    let (fixture, expected) = create_fixture();
    read(&fixture);
    fixture.sandbox.write_file("rules/leads.toml", "[extra]\nquestion = \"Is it there?\"\nwords = [\"callTool\"]\n");
    for arguments in [["--kind", "sdk"], ["--language", "python"], ["--rules", "rules"]] {
        let output = fixture.sandbox.run_cli(&[&READ[..], &arguments].concat()).assert_exit_code(0);
        assert_ne!(output.stdout, expected, "{arguments:?}");
    }
}

#[test]
fn report_with_a_missing_blob_is_not_cached() {
    let (fixture, expected) = create_fixture();
    let blob = fixture.repo.run_git(&["rev-parse", "HEAD:package.json"]);
    let object = fixture.repo.path.join(".git/objects").join(&blob[..2]).join(&blob[2..]);
    let backup = fixture.sandbox.get_path("object");
    fs::rename(&object, &backup).unwrap();
    assert_ne!(fixture.sandbox.run_cli(&READ).stdout, expected);
    fs::rename(&backup, &object).unwrap();
    assert_eq!(read(&fixture), expected);
}

#[test]
fn concurrent_reads_share_one_pack() {
    let (fixture, expected) = create_fixture();
    let spawn_read = |_| {
        let mut command = fixture.sandbox.build_command();
        std::thread::spawn(move || RunOutput::capture(command.args(READ)))
    };
    for thread in [(); 4].map(spawn_read) {
        assert_eq!(thread.join().unwrap().assert_exit_code(0).stdout, expected);
    }
    assert_eq!(read(&fixture), expected);
    assert_eq!(list_packs(&fixture).len(), 1);
}

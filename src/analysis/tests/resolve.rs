use super::{analyze, get_argument, join_sorted};
use crate::analysis::resolve::Binding;

/// Checks what the argument of `probe` resolves to.
#[track_caller]
fn check(files: &[(&str, &str)], expected: &str) {
    let describe = |binding: &Binding| match binding {
        Binding::Definition(write) => format!("{}:{}", write.path(), write.written_name()),
        Binding::Module(_) => "module".to_owned(),
        Binding::External(path) => format!("external {path}"),
        Binding::Unknown(gap) => gap.kind.to_string(),
    };
    let actual = analyze(files, |analysis, probe| {
        join_sorted(analysis.resolver.resolve(get_argument(probe)).iter().map(describe))
    });
    assert_eq!(actual, expected);
}

#[test]
fn follows_aliases_and_reexports() {
    let main = ("main.py", "from kit import start as run\nprobe(run)\n");
    check(
        &[main, ("kit/__init__.py", "from .core import *\n"), ("kit/core.py", "def start(): pass\n")],
        "kit/core.py:start",
    );
    let main = ("main.ts", "import * as kit from './kit';\nprobe(kit.run);\n");
    let kit = ("kit.ts", "export { start as run } from './core';\n");
    check(&[main, kit, ("core.ts", "export function start() {}\n")], "core.ts:start");
    let main = ("src/main.rs", "mod kit;\nuse kit::start as run;\nfn main() { probe(run); }\n");
    check(
        &[main, ("src/kit.rs", "pub fn start() {}\n"), ("Cargo.toml", "[package]\nname = \"app\"\n")],
        "src/kit.rs:start",
    );
}

#[test]
fn a_local_definition_shadows_an_import() {
    check(&[("main.py", "from kit import run\ndef main():\n    def run(): pass\n    probe(run)\n")], "main.py:run");
}

#[test]
fn a_name_outside_the_snapshot_has_its_external_path() {
    check(&[("main.py", "import kit.core as core\nprobe(core.start)\n")], "external kit.core.start");
    check(&[("main.ts", "probe(fetch);\n")], "external global.fetch");
}

#[test]
fn a_relative_import_of_a_missing_file_is_a_gap() {
    check(&[("main.ts", "import { run } from './generated';\nprobe(run);\n")], "unresolved-import");
}

#[test]
fn a_cycle_of_reexports_terminates() {
    let main = ("main.ts", "import { run } from './a';\nprobe(run);\n");
    let (a, b) = (("a.ts", "export * from './b';\n"), ("b.ts", "export * from './a';\nexport * from './c';\n"));
    check(&[main, a, b, ("c.ts", "export function run() {}\n")], "c.ts:run");
}

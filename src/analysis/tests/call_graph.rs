use super::{analyze, get_argument, join_sorted};
use crate::index::Node;

/// Checks the functions that the call in the argument of `probe` may run.
#[track_caller]
fn check(path: &str, source: &str, expected: &str) {
    let describe = |function: Node| match function.enclosing_class().and_then(Node::class_name) {
        Some(class) => format!("{class}.{}", function.function_name()),
        None => function.function_name().to_owned(),
    };
    let actual = analyze(&[(path, source)], |analysis, probe| {
        join_sorted(analysis.call_graph().get_callees(get_argument(probe)).into_iter().map(describe))
    });
    assert_eq!(actual, expected);
}

#[test]
fn the_receiver_selects_among_methods_of_one_name() {
    check("main.ts", "class A { run() {} }\nclass B { run() {} }\nprobe(new B().run());\n", "B.run");
}

#[test]
fn an_inherited_method_is_found() {
    check("main.py", "class A:\n    def run(self): return 1\nclass B(A): pass\nprobe(B().run())\n", "A.run");
}

#[test]
fn a_call_through_an_interface_runs_each_implementation() {
    let classes =
        "interface Job { run(): void }\nclass A implements Job { run() {} }\nclass B implements Job { run() {} }\n";
    check("main.ts", &format!("{classes}export function start(job: Job) {{ probe(job.run()); }}\n"), "A.run, B.run");
}

#[test]
fn a_callback_is_resolved_through_a_parameter() {
    let functions = "def used(): return 1\ndef unused(): return 2\n";
    check("main.py", &format!("{functions}def apply(callback):\n    probe(callback())\napply(used)\n"), "used");
    check(
        "main.rs",
        "fn used() {}\nfn apply(callback: fn()) { probe(callback()); }\nfn main() { apply(used); }\n",
        "used",
    );
}

#[test]
fn an_external_call_runs_no_function_of_the_same_name() {
    check("main.py", "import json\ndef loads(text): return 1\nprobe(json.loads(''))\n", "");
}

/// Checks the functions, in any of `files`, that refer to the function around `probe`.
#[track_caller]
fn check_callers(files: &[(&str, &str)], expected: &str) {
    let actual = analyze(files, |analysis, probe| {
        let references = analysis.call_graph().find_resolved_references(probe.enclosing_function().unwrap());
        join_sorted(references.filter(|node| !node.is_type_or_alias_use()).map(|node| node.function_name().to_owned()))
    });
    assert_eq!(actual, expected);
}

const CARGO_MANIFEST: (&str, &str) = ("Cargo.toml", "[package]\nname = \"app\"\n");

#[test]
fn a_method_with_a_standard_name_is_found_through_a_field_that_is_named_after_its_class() {
    let store = "pub struct FileStore;\nimpl FileStore { pub fn read(&self) { probe(); } }\n";
    let root = "mod store;\nmod user;\npub struct State { file_store: store::FileStore }\n";
    let user = "use crate::State;\nfn show(state: &State) { state.file_store.read(); }\n";
    check_callers(&[("src/store.rs", store), ("src/main.rs", root), ("src/user.rs", user), CARGO_MANIFEST], "show");
}

#[test]
fn a_wildcard_in_a_list_imports_a_one_word_name() {
    let jobs = "pub fn start() { probe(); }\npub struct Job;\n";
    let root = "mod jobs;\nuse jobs::{\n    Job,\n    *,\n};\nfn main() {\n    let job = start();\n}\n";
    check_callers(&[("src/jobs.rs", jobs), ("src/main.rs", root), CARGO_MANIFEST], "main");
}

#[test]
fn a_private_function_is_found_in_a_child_module() {
    let root = "mod jobs;\nfn start() { probe(); }\n";
    let jobs = "fn main() {\n    super::start();\n}\n";
    check_callers(&[("src/main.rs", root), ("src/jobs.rs", jobs), CARGO_MANIFEST], "main");
}

#[test]
fn a_default_export_is_found_through_a_lazy_import() {
    let user = "export async function show() {\n  return await import(\"./panel.js\");\n}\n";
    check_callers(&[("panel.ts", "export default function () { probe(); }\n"), ("main.ts", user)], "show");
}

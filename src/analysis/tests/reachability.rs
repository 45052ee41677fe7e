use super::{EmptyModel, analyze, format_bounds};
use crate::analysis::ReachabilityAnalysis;

/// Checks what it takes for `probe` to run, from an entry point.
#[track_caller]
fn check(path: &str, source: &str, expected: &str) {
    let actual = analyze(&[(path, source)], |analysis, probe| {
        format_bounds(ReachabilityAnalysis::new(analysis, &EmptyModel).evaluate(probe))
    });
    assert_eq!(actual, expected);
}

#[test]
fn the_length_of_a_chain_decides_nothing() {
    let chain: String = (0..40).map(|index| format!("fn step{index}() {{ step{}(); }}\n", index + 1)).collect();
    check("main.rs", &format!("{chain}fn step40() {{ probe(); }}\nfn main() {{ step0(); }}\n"), "Default");
    check("main.rs", &format!("{chain}fn step40() {{ probe(); }}\nfn main() {{}}\n"), "Never");
}

#[test]
fn a_cycle_runs_only_if_something_enters_it() {
    let cycle = "def ping():\n    probe()\n    pong()\ndef pong():\n    ping()\n";
    check("main.py", cycle, "Never");
    check("main.py", &format!("{cycle}pong()\n"), "Default");
}

#[test]
fn the_best_caller_decides() {
    let guarded = "function run() { probe(); }\nif (process.env.X) run();\n";
    check("main.ts", guarded, "Setting");
    check("main.ts", &format!("{guarded}run();\n"), "Default");
}

#[test]
fn a_callback_that_escapes_to_the_runtime_runs() {
    check("main.ts", "function run() { probe(); }\nsetTimeout(run, 1);\n", "Default");
}

#[test]
fn an_argument_from_dead_code_passes_no_guard() {
    let run = "def run(is_enabled):\n    if is_enabled:\n        probe()\n";
    check("main.py", &format!("{run}def unused():\n    run(True)\nrun(False)\n"), "Never");
}

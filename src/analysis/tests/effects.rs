use super::{EmptyModel, analyze, format_bounds, get_argument};
use crate::analysis::{Conditions, find_effects};

/// Checks what it takes for the function in the argument of `probe` to act, and whether it logs.
#[track_caller]
fn check(source: &str, expected_action: &str, expected_logs: bool) {
    let (action, logs) = analyze(&[("main.ts", source)], |analysis, probe| {
        let body: Vec<_> = get_argument(probe).descendants().collect();
        let effects = find_effects(&Conditions::new(analysis, &EmptyModel), &body);
        (format_bounds(effects.acts), effects.logs)
    });
    assert_eq!((action.as_str(), logs), (expected_action, expected_logs));
}

#[test]
fn a_local_variable_is_no_effect() {
    check("probe(() => { const unused = 1; });", "Never", false);
}

#[test]
fn a_log_in_a_callee_is_no_action() {
    check("function report() { console.log('changed'); }\nprobe(() => { report(); });", "Never", true);
}

#[test]
fn a_write_to_shared_state_acts() {
    check(
        "const cache = { isStale: false };\nfunction reset() { cache.isStale = true; }\nprobe(() => { reset(); });",
        "Default",
        false,
    );
}

#[test]
fn a_guarded_action_needs_its_setting() {
    check("let count = 0;\nprobe(() => { if (process.env.X) count = 1; });", "Setting", false);
}

#[test]
fn an_empty_list_of_listeners_is_no_action() {
    let handler = "const listeners = [];\nconst listen = (listener) => listeners.push(listener);\nprobe(() => { for (const listener of listeners) listener(); });";
    check(handler, "Never", false);
    check(&format!("{handler}\nlet count = 0;\nlisten(() => {{ count = 1; }});"), "Default", false);
}

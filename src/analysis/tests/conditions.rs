use super::{EmptyModel, analyze, format_bounds};
use crate::analysis::Conditions;

/// Checks what it takes for control to reach `probe` within its function.
#[track_caller]
fn check(path: &str, source: &str, expected: &str) {
    let actual = analyze(&[(path, source)], |analysis, probe| {
        format_bounds(Conditions::new(analysis, &EmptyModel).evaluate_path_condition(probe))
    });
    assert_eq!(actual, expected);
}

#[test]
fn a_constant_decides_a_guard() {
    check("main.py", "ENABLED = False\nif ENABLED:\n    probe()\n", "Never");
    check("main.ts", "const mode = 'a';\nif (mode !== 'b') probe();\n", "Default");
}

#[test]
fn an_environment_variable_is_a_setting_that_is_unset() {
    check("main.py", "import os\nif os.getenv('X'):\n    probe()\n", "Setting");
    check("main.ts", "if (!process.env.X) probe();\n", "Default");
    check("main.rs", "fn main() { if std::env::var(\"X\").is_ok() { probe(); } }\n", "Setting");
}

#[test]
fn an_earlier_exit_is_part_of_the_path_condition() {
    check("main.ts", "function main() {\n  if (!process.env.X) return;\n  probe();\n}\nmain();\n", "Setting");
}

#[test]
fn a_conjunction_needs_both_operands_and_a_disjunction_one() {
    check("main.py", "import os\nif input() and os.getenv('X'):\n    probe()\n", "Setting");
    check("main.py", "import os\nif input() or os.getenv('X'):\n    probe()\n", "Default");
}

#[test]
fn a_flag_from_an_unmodelled_package_separates_the_bounds() {
    check("main.py", "import flags\nif flags.is_enabled('x'):\n    probe()\n", "Setting..Default (unmodelled-library)");
}

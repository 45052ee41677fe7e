use super::{analyze, get_argument, join_sorted};

/// Checks the strings that the argument of `probe` may be.
#[track_caller]
fn check(path: &str, source: &str, expected: &str) {
    let actual = analyze(&[(path, source)], |analysis, probe| {
        join_sorted(analysis.points_to().get_strings(get_argument(probe)).into_iter().map(String::from))
    });
    assert_eq!(actual, expected);
}

#[test]
fn a_variable_has_its_reaching_writes() {
    check("main.py", "def main():\n    x = 'a'\n    x = 'b'\n    if input():\n        x = 'c'\n    probe(x)\n", "b, c");
}

#[test]
fn a_call_has_the_result_for_its_own_arguments() {
    check("main.ts", "function pass(x) { return x; }\npass('a');\nprobe(pass('b'));\n", "b");
}

#[test]
fn a_parameter_has_the_arguments_of_every_caller() {
    check("main.py", "def send(method):\n    probe(method)\nsend('a')\nsend(method='b')\n", "a, b");
}

#[test]
fn fields_are_kept_apart() {
    check("main.ts", "const { inner } = { inner: { x: 'a', y: 'b' } };\nprobe(inner.y);\n", "b");
    let class = "class Pair:\n    def __init__(self, x, y):\n        self.x = x\n        self.y = y\n";
    check("main.py", &format!("{class}probe(Pair('a', 'b').x)\n"), "a");
}

#[test]
fn recursion_reaches_a_fixpoint() {
    let source =
        "function f(n) { return n ? g(n) : 'a'; }\nfunction g(n) { return n ? f(n) : 'b'; }\nprobe(f(Date.now()));\n";
    check("main.ts", source, "a, b");
}

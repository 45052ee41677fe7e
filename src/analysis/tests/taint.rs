use super::{analyze, is_call_of, join_sorted};
use crate::analysis::{Fact, Propagation, TaintSearch, Verdict};

/// Checks which of the undefined functions `left` and `right` receive the result of `probe` as an argument.
#[track_caller]
fn check(path: &str, source: &str, propagation: Propagation, expected: &str) {
    let find_sink = |fact: &Fact| {
        let call = fact.node.parent().filter(|_| fact.path.is_empty())?;
        ["left", "right"].into_iter().find(|name| is_call_of(call, name))
    };
    let actual = analyze(&[(path, source)], |analysis, probe| {
        let mut search = TaintSearch::new(analysis, Fact::new(probe, &[]), propagation);
        let mut sinks = Vec::new();
        while let Some((_, fact)) =
            search.find_next(|fact| find_sink(fact).map_or(Verdict::Propagate, |_| Verdict::Sink))
        {
            let sink = find_sink(&fact).unwrap();
            sinks.push(if fact.is_truncated { format!("{sink} (truncated)") } else { sink.to_owned() });
        }
        assert!(search.gap().is_none());
        join_sorted(sinks)
    });
    assert_eq!(actual, expected);
}

#[test]
fn an_access_path_keeps_fields_apart() {
    check(
        "main.ts",
        "const box = { a: { b: probe(), c: 1 } };\nleft(box.a.b);\nright(box.a.c);\n",
        Propagation::Exact,
        "left",
    );
    let source = "struct Pair { a: u8, b: u8 }\nfn main() { let pair = Pair { a: 1, b: probe() }; left(pair.a); right(pair.b); }\n";
    check("main.rs", source, Propagation::Exact, "right");
}

#[test]
fn a_summary_returns_to_its_own_call() {
    check("main.py", "def copy(x):\n    return x\nleft(copy(probe()))\nright(copy(1))\n", Propagation::Exact, "left");
}

#[test]
fn a_field_carries_a_value_between_methods() {
    let class =
        "class Box:\n    def fill(self):\n        self.item = probe()\n    def drain(self):\n        left(self.item)\n";
    check("main.py", &format!("{class}box = Box()\nbox.fill()\nbox.drain()\n"), Propagation::Exact, "left");
}

#[test]
fn only_derived_propagation_passes_through_a_template() {
    let source = "const text = probe();\nleft(text);\nright(`notes: ${text}`);\n";
    check("main.ts", source, Propagation::Exact, "left");
    check("main.ts", source, Propagation::Derived, "left, right");
}

#[test]
fn a_slice_marks_the_value_as_truncated() {
    check("main.py", "text = probe()\nleft(text[:9])\nright(text)\n", Propagation::Derived, "left (truncated), right");
}

#[test]
fn recursion_terminates() {
    let source = "function nest(x, n) { return n ? nest({ x }, n - 1) : x; }\nleft(nest(probe(), 3));\n";
    check("main.ts", source, Propagation::Exact, "left");
}

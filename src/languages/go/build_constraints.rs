//! `//go:build` lines.

/// Tags that some ordinary build sets: operating systems, architectures and the toolchain's own.
#[rustfmt::skip]
const PLATFORM_TAGS: &[&str] = &[
    "386", "aix", "amd64", "android", "arm", "arm64", "cgo", "darwin", "dragonfly", "freebsd", "gc", "illumos", "ios", "js",
    "linux", "loong64", "netbsd", "openbsd", "plan9", "ppc64le", "riscv64", "s390x", "solaris", "unix", "wasip1", "wasm",
    "windows",
];

/// Tags of files that no release is built from.
const UNSHIPPED_TAGS: &[&str] = &["e2e", "example", "examples", "generate", "ignore", "integration", "test", "tools"];

#[derive(Debug, PartialEq, Eq)]
pub enum BuildConstraint<'t> {
    /// A default build for some platform includes the file.
    None,
    /// The file needs this tag.
    Tag(&'t str),
    Unshipped,
}

/// Reads the constraint in the header of the file `text`.
pub fn parse_constraint(text: &str) -> BuildConstraint<'_> {
    let mut header = text.lines().take_while(|line| !line.starts_with("package "));
    let Some(expression) = header.find_map(|line| line.strip_prefix("//go:build ")) else {
        return BuildConstraint::None;
    };
    let mut operands = expression.split_inclusive(['(', ')', '!', '&', '|']).flat_map(|part| {
        let (tag, operator) = part.split_at(part.trim_end_matches(['(', ')', '!', '&', '|']).len());
        [tag.trim(), operator]
    });
    let tokens: Vec<_> = operands.by_ref().filter(|token| !token.is_empty()).take(MAX_TOKENS).collect();
    match find_missing_tag(&mut tokens.into_iter(), false) {
        Some(tag) if UNSHIPPED_TAGS.contains(&tag) => BuildConstraint::Unshipped,
        Some(tag) => BuildConstraint::Tag(tag),
        None => BuildConstraint::None,
    }
}

/// Bounds the recursion on parentheses.
const MAX_TOKENS: usize = 400;

/// Returns a tag that the expression needs and a default build lacks. Consumes `tokens` up to a closing parenthesis.
fn find_missing_tag<'t>(tokens: &mut impl Iterator<Item = &'t str>, is_negated: bool) -> Option<&'t str> {
    // Each inner list is a conjunction.
    let (mut alternatives, mut negates_operand) = (vec![Vec::new()], is_negated);
    while let Some(token) = tokens.next() {
        let missing = match token {
            ")" => break,
            "&" => continue,
            "|" => {
                alternatives.push(Vec::new());
                continue;
            }
            "!" => {
                negates_operand = !negates_operand;
                continue;
            }
            "(" => find_missing_tag(tokens, negates_operand),
            tag => (!negates_operand && !PLATFORM_TAGS.contains(&tag) && !tag.starts_with("go1.")).then_some(tag),
        };
        negates_operand = is_negated;
        alternatives.last_mut()?.push(missing);
    }
    // Negation swaps conjunction and disjunction.
    let combine = |operands: Vec<Option<&'t str>>, needs_all: bool| match needs_all {
        true => operands.into_iter().flatten().next(),
        false => operands.into_iter().collect::<Option<Vec<_>>>()?.first().copied(),
    };
    let conjunctions = alternatives.into_iter().filter(|operands| !operands.is_empty());
    combine(conjunctions.map(|operands| combine(operands, !is_negated)).collect(), is_negated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_name_the_tag_that_a_default_build_lacks() {
        for (expression, expected) in [
            ("linux || darwin", BuildConstraint::None),
            ("!nomcp && go1.24", BuildConstraint::None),
            ("mcp || windows", BuildConstraint::None),
            ("!(slim && linux)", BuildConstraint::None),
            ("(linux || darwin) && mcp", BuildConstraint::Tag("mcp")),
            ("!(!mcp || windows)", BuildConstraint::Tag("mcp")),
            ("ignore", BuildConstraint::Unshipped),
        ] {
            assert_eq!(parse_constraint(&format!("//go:build {expression}\n\npackage a\n")), expected, "{expression}");
        }
    }
}

//! Expands `macro_rules!` rules that have no repetitions.

use rustc_hash::FxHashMap;
use tree_sitter::Node;

/// Returns the children of `node` without comments. Those of a token tree include its delimiters.
pub fn list_tokens(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|token| !token.is_extra()).collect()
}

fn list_inner_tokens(tree: Node<'_>) -> Vec<Node<'_>> {
    let tokens = list_tokens(tree);
    tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default().to_vec()
}

/// Returns the body of the first rule of `definition` that matches `arguments`, on one line.
///
/// The work is subtracted from `remaining_bytes`. Returns `None` if that runs out, or if a rule has a repetition.
pub fn expand_invocation(definition: Node, arguments: Node, text: &str, remaining_bytes: &mut usize) -> Option<String> {
    let arguments = list_inner_tokens(arguments);
    *remaining_bytes = remaining_bytes.checked_sub(definition.byte_range().len())?;
    for rule in list_tokens(definition).into_iter().filter(|rule| rule.kind() == "macro_rule") {
        let mut matcher = list_inner_tokens(rule.child_by_field_name("left")?);
        let allows_comma = matcher.pop_if(|last| &text[last.byte_range()] == "$(,)?").is_some();
        let has_comma = arguments.last().is_some_and(|last| &text[last.byte_range()] == ",");
        if matcher.iter().any(|token| text[token.byte_range()].contains("$(")) {
            return None;
        }
        *remaining_bytes = remaining_bytes.checked_sub(arguments.len())?;
        if let Some(bindings) =
            match_rule(&matcher, &arguments[..arguments.len() - usize::from(allows_comma && has_comma)], text)
        {
            return transcribe(
                &list_inner_tokens(rule.child_by_field_name("right")?),
                &bindings,
                text,
                remaining_bytes,
            );
        }
    }
    None
}

/// Returns the code that each metavariable of `matcher` binds, if `arguments` match.
fn match_rule<'t>(matcher: &[Node], mut arguments: &[Node], text: &'t str) -> Option<FxHashMap<&'t str, String>> {
    let get_source = |node: &Node| &text[node.byte_range()];
    let mut bindings = FxHashMap::default();
    for (index, expected) in matcher.iter().enumerate() {
        let Some(fragment) = expected.child_by_field_name("type") else {
            arguments = arguments.split_first().filter(|(first, _)| get_source(first) == get_source(expected))?.1;
            continue;
        };
        let fragment = get_source(&fragment);
        let terminator = matcher.get(index + 1).map(get_source);
        let mut angle_depth = 0;
        let is_inside = |token: &&Node| {
            let source = get_source(token);
            if matches!(fragment, "ty" | "path") && source.bytes().all(|byte| matches!(byte, b'<' | b'>')) {
                angle_depth += source.matches('<').count() as isize - source.matches('>').count() as isize;
            }
            angle_depth > 0 || Some(source) != terminator && source != ","
        };
        let length = match fragment {
            "ident" | "tt" | "block" => 1,
            "vis" => arguments.iter().take(1).filter(|token| get_source(token) == "pub").count(),
            _ => arguments.iter().take_while(is_inside).count().max(1),
        };
        let (bound, rest) = arguments.split_at_checked(length)?;
        let code = transcribe(bound, &FxHashMap::default(), text, &mut usize::MAX.clone())?;
        let needs_parentheses = fragment == "expr" && length > 1;
        bindings.insert(
            get_source(&expected.child_by_field_name("name")?),
            if needs_parentheses { format!("({code})") } else { code },
        );
        arguments = rest;
    }
    arguments.is_empty().then_some(bindings)
}

/// Returns the source of `tokens` on one line, without comments and with `bindings` substituted.
fn transcribe(
    tokens: &[Node],
    bindings: &FxHashMap<&str, String>,
    text: &str,
    remaining_bytes: &mut usize,
) -> Option<String> {
    let mut code = String::new();
    let mut pending: Vec<_> = tokens.iter().rev().copied().collect();
    let mut previous_end = tokens.first().map_or(0, Node::start_byte);
    while let Some(token) = pending.pop() {
        let source = &text[token.byte_range()];
        let replacement = match token.kind() {
            "token_repetition" => return None,
            "token_tree" => {
                pending.extend(list_tokens(token).into_iter().rev());
                continue;
            }
            "metavariable" if source == "$crate" => "crate",
            "metavariable" => bindings.get(source)?,
            _ => source,
        };
        *remaining_bytes = remaining_bytes.checked_sub(replacement.len())?;
        code.extend([if token.start_byte() > previous_end { " " } else { "" }, replacement]);
        previous_end = token.end_byte();
    }
    Some(code.replace('\n', " "))
}

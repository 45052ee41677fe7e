//! The tokens of strings, numbers and JSX text.

use super::{ChildNode, Tokenizer, collect_children, get_first_line, get_last_line};
use crate::syntax::tokens::{TokenBoundary, spelling};

impl<'a> Tokenizer<'a> {
    /// Pushes `current` as one token, if it is a literal with no code inside.
    pub(super) fn try_push_literal(&mut self, current: &ChildNode) -> bool {
        let text = self.get_source(current.node.byte_range());
        let spelling = match current.kind {
            _ if !current.node.is_named() => return false,
            "integer" | "float" | "number" => ("number", spelling::normalize_number(text, !self.is_script())),
            "string" if self.is_script() => {
                let content = text.get(1..text.len() - 1).unwrap_or(text);
                if matches!(current.field, "key" | "name") && spelling::is_name(content) {
                    self.push_node(content, current.node);
                    return true;
                }
                ("string", spelling::normalize_string(content, false))
            }
            "string" | "concatenated_string" if self.is_python() => return false,
            "type_identifier" | "identifier" if text.starts_with("typeof import(") => {
                ("type", text.replace('\'', "\""))
            }
            "template_string" => return false,
            kind if kind.contains("string") || kind.starts_with("char") || kind == "format_specifier" => {
                ("verbatim", text.replace("\r\n", "\n"))
            }
            _ => return false,
        };
        self.push_node(spelling, current.node);
        true
    }

    /// Adjacent strings are one, since formatters join them. Code in an f-string is code.
    pub(super) fn visit_python_string(&mut self, current: &ChildNode<'a>) -> Option<()> {
        let strings = if current.kind == "string" { vec![current.clone()] } else { collect_children(current) };
        let (mut content, mut is_bytes, mut line) = (String::new(), false, get_first_line(current.node));
        for string in strings.iter().filter(|string| string.is_element()) {
            let prefix = self.get_source(string.node.byte_range()).split(['"', '\'']).next()?.to_lowercase();
            is_bytes |= prefix.contains('b');
            for piece in collect_children(string) {
                let text = self.get_source(piece.node.byte_range());
                match piece.kind {
                    "string_start" => {}
                    // The grammar counts a raw string's last backslashes to its closing quote.
                    "string_end" => content += &spelling::normalize_string(text.trim_end_matches(['"', '\'']), true),
                    "interpolation" => {
                        self.push_token(("text", std::mem::take(&mut content)), line, get_first_line(piece.node));
                        self.visit_interpolation(&piece)?;
                        line = get_last_line(piece.node);
                    }
                    _ if prefix.contains('f') => {
                        content += &spelling::normalize_string(
                            &text.replace("{{", "{").replace("}}", "}"),
                            prefix.contains('r'),
                        );
                    }
                    _ => content += &spelling::normalize_string(text, prefix.contains('r')),
                }
            }
        }
        if current.parent == "expression_statement" {
            content = spelling::normalize_docstring(&content);
        }
        self.push_token(("string", is_bytes, content), line, get_last_line(current.node));
        Some(())
    }

    /// Spaces are output in a format, and all through `{name = }`.
    fn visit_interpolation(&mut self, current: &ChildNode<'a>) -> Option<()> {
        let parts = collect_children(current);
        if parts.iter().any(|part| part.kind == "=") {
            self.push_node(self.get_source(current.node.byte_range()), current.node);
            return Some(());
        }
        parts.iter().try_for_each(|part| self.visit_node(part))
    }

    /// The text between an element's children is taken as it renders, with `{" "}` as a space.
    pub(super) fn visit_jsx(&mut self, current: &ChildNode<'a>) -> Option<()> {
        let (mut text, mut covered, mut line) =
            (String::new(), current.node.start_byte(), get_first_line(current.node));
        // The grammar takes a bare `&` for an error.
        let is_text = |it: &ChildNode| matches!(it.kind, "jsx_text" | "html_character_reference") || it.node.is_error();
        for child in collect_children(current).iter().filter(|it| !is_text(it)) {
            let between = self.get_source(covered..child.node.start_byte());
            let rendered = spelling::normalize_jsx_text(between);
            if text.trim().is_empty() && !rendered.trim().is_empty() {
                let blank = between.len() - between.trim_start().len();
                line = get_first_line(child.node) - between[blank..].matches('\n').count() as u32;
            }
            text += if text.ends_with(' ') { rendered.trim_start_matches(' ') } else { &rendered };
            covered = child.node.end_byte();
            if matches!(self.get_source(child.node.byte_range()), "{\" \"}" | "{' '}") {
                text += if text.ends_with(' ') { "" } else { " " };
            } else if child.kind != "jsx_expression" || collect_children(child).iter().any(ChildNode::is_element) {
                if !text.is_empty() {
                    let end =
                        get_first_line(child.node) - between[between.trim_end().len()..].matches('\n').count() as u32;
                    self.raise_lead(TokenBoundary::Item);
                    self.push_token(("text", std::mem::take(&mut text)), line, end.max(line));
                }
                if child.field != "open_tag" {
                    self.raise_lead(TokenBoundary::Item);
                }
                self.visit_node(child)?;
                line = get_last_line(child.node);
            }
        }
        Some(())
    }
}

//! Annotates tokens with their context: conditions, receivers and definitions.

use std::ops::Range;

use super::{ChildNode, Tokenizer};
use crate::syntax::tokens::hash_value;
use crate::syntax::tokens::kinds::{self, NodeShape};

impl Tokenizer<'_> {
    /// Annotates the tokens of `current`, which start at index `start`.
    pub(super) fn add_context(&mut self, current: &ChildNode, children: &[ChildNode], start: usize) {
        let field = |name: &str| children.iter().find(|child| child.field == name);
        if kinds::is_conditional(current.kind) {
            self.guard_branches(current, children);
        } else if let Some(operator) =
            field("operator").filter(|it| matches!(it.kind, "&&" | "||" | "??" | "and" | "or"))
        {
            let left = self.hash_tokens(start..operator.tokens.end);
            self.add_guard(operator.tokens.end..self.output.len(), left);
        } else if current.get_shape() == NodeShape::Block {
            self.guard_cfg_items(children);
        } else if let Some((name, value)) =
            kinds::get_receiver_fields(current.kind).and_then(|(a, b)| field(a).zip(field(b)))
        {
            let (name, level) = (self.output[name.tokens.clone()].last().map_or(0, |token| token.key), self.level);
            for token in self.output[value.tokens.clone()].iter_mut().filter(|token| token.level == level) {
                token.guard = combine_hashes(token.guard, name);
            }
        }
        let is_function = |value: &ChildNode| matches!(value.kind, "arrow_function" | "function_expression");
        let name = field("name").or_else(|| field("type").filter(|_| current.kind == "impl_item"));
        let has_body = current.kind != "struct_expression" && field("body").is_some();
        if let Some(name) = name.filter(|_| has_body || field("value").is_some_and(is_function)) {
            let name = self.hash_tokens(name.tokens.clone());
            self.output[start..].iter_mut().for_each(|token| token.owner = combine_hashes(token.owner, name));
        }
    }

    fn guard_branches(&mut self, current: &ChildNode, children: &[ChildNode]) {
        let elements: Vec<&ChildNode> = children.iter().filter(|child| child.is_element()).collect();
        // Python's `a if c else b` has no fields.
        let is_inline = self.is_python() && current.kind == "conditional_expression";
        let is_branch = |index: usize| match is_inline {
            true => index != 1,
            false => kinds::is_branch(current.kind, elements[index].field, elements[index].kind),
        };
        let (branches, header): (Vec<usize>, Vec<usize>) = (0..elements.len()).partition(|&index| is_branch(index));
        let mut condition =
            header.iter().fold(1, |all, &index| combine_hashes(all, self.hash_tokens(elements[index].tokens.clone())));
        for index in branches {
            let branch = elements[index];
            let is_otherwise = branch.field == "alternative" || branch.kind == "else_clause" || is_inline && index > 0;
            self.add_guard(branch.tokens.clone(), combine_hashes(condition, is_otherwise.into()));
            if branch.kind == "elif_clause" {
                let tokens = &self.output[branch.tokens.clone()];
                let header = tokens.iter().take_while(|token| token.level <= self.level + 1).count();
                condition =
                    combine_hashes(condition, self.hash_tokens(branch.tokens.start..branch.tokens.start + header));
            }
        }
    }

    /// Rust's `#[cfg(…)]` is a condition on the item after it.
    fn guard_cfg_items(&mut self, children: &[ChildNode]) {
        let mut conditions = Vec::new();
        for child in children.iter().filter(|child| child.is_element()) {
            if child.kind != "attribute_item" {
                conditions.drain(..).for_each(|condition| self.add_guard(child.tokens.clone(), condition));
            } else if self.get_source(child.node.byte_range()).starts_with("#[cfg(") {
                conditions.push(self.hash_tokens(child.tokens.clone()));
            }
        }
    }

    fn add_guard(&mut self, tokens: Range<usize>, condition: u64) {
        self.output[tokens].iter_mut().for_each(|token| token.guard = combine_hashes(token.guard, condition));
    }

    fn hash_tokens(&self, tokens: Range<usize>) -> u64 {
        self.output[tokens].iter().fold(0, |all, token| hash_value((all, token.key)))
    }
}

/// Combines hashes so that their order counts.
fn combine_hashes(a: u64, b: u64) -> u64 {
    (a.rotate_left(23) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

//! Builds and rearranges tagged nodes, for languages that desugar their tree before it is lowered.

use std::ops::Range;

use super::tags::{Modifier, Tag, TaggedNode};

/// Only a subtree of at most this many nodes is copied, so that desugaring stays linear in the source size.
const MAX_COPIED_NODES: usize = 32;

/// Appends the replacement of one node, whose children are already rewritten, to a list of siblings.
pub type RewriteRule = fn(&str, TaggedNode, &mut Vec<TaggedNode>);

impl TaggedNode {
    /// Applies `rule` to each descendant, innermost first.
    pub fn rewrite_descendants(&mut self, text: &str, rule: RewriteRule) {
        for mut child in std::mem::take(&mut self.children) {
            child.rewrite_descendants(text, rule);
            rule(text, child, &mut self.children);
        }
    }

    pub fn with_children(tag: Tag, bytes: &Range<usize>, children: impl IntoIterator<Item = Self>) -> Self {
        let mut node = Self::new(tag, bytes.clone());
        node.children.extend(children);
        node
    }

    /// Returns a childless node with no source text, at the start of this one.
    pub fn create_leaf(&self, tag: Tag) -> Self {
        Self::new(tag, self.bytes.start..self.bytes.start)
    }

    pub fn wrap_in(self, tag: Tag) -> Self {
        Self::with_children(tag, &self.bytes.clone(), [self])
    }

    pub fn with_tag(mut self, tag: Tag) -> Self {
        self.tag = tag;
        self
    }

    pub fn with_modifier(mut self, modifier: Modifier) -> Self {
        self.modifiers |= 1 << modifier as u32;
        self
    }

    pub fn get_source<'t>(&self, text: &'t str) -> &'t str {
        text.get(self.bytes.clone()).unwrap_or_default()
    }

    /// Returns the source that follows this node, without leading whitespace.
    pub fn get_following_source<'t>(&self, text: &'t str) -> &'t str {
        text.get(self.bytes.end..).unwrap_or_default().trim_start()
    }

    /// Returns the spelling of a name, or of the last name of a member access.
    pub fn get_last_name<'t>(&self, text: &'t str) -> &'t str {
        match self.tag {
            Tag::Name => self.get_source(text),
            Tag::Member => {
                self.children.iter().rfind(|part| part.tag == Tag::Name).map_or("", |name| name.get_source(text))
            }
            _ => "",
        }
    }

    /// Removes and returns the first child with `tag`.
    pub fn take_child(&mut self, tag: Tag) -> Option<Self> {
        let index = self.children.iter().position(|child| child.tag == tag)?;
        Some(self.children.remove(index))
    }

    pub fn take_children(&mut self, tag: Tag) -> Vec<Self> {
        self.children.extract_if(.., |child| child.tag == tag).collect()
    }

    /// Returns a copy, or `None` if the subtree has more than [`MAX_COPIED_NODES`] nodes.
    pub fn try_copy(&self) -> Option<Self> {
        fn is_within_budget(node: &TaggedNode, budget: &mut usize) -> bool {
            budget.checked_sub(1).map(|rest| *budget = rest).is_some()
                && node.children.iter().chain(&node.generics).all(|child| is_within_budget(child, budget))
        }
        is_within_budget(self, &mut { MAX_COPIED_NODES }).then(|| self.clone())
    }

    /// Returns the outermost name of a type, without its arguments.
    pub fn into_type_name(mut self) -> Self {
        while self.tag == Tag::Type && !self.children.is_empty() {
            self = self.children.swap_remove(0);
        }
        self
    }

    /// Turns a call of a formatting function into a template, if its first argument is a string literal.
    pub fn into_template(mut self) -> Self {
        if self.children.get(1).is_none_or(|format| format.tag != Tag::String) {
            return self;
        }
        let operands = self.children.split_off(2).into_iter().map(|operand| operand.wrap_in(Tag::Group));
        let mut template = self.children.swap_remove(1);
        template.children.extend(operands);
        template
    }

    /// Calls `visit` with each `return` of this function's own body.
    pub fn visit_returns(&mut self, visit: &mut impl FnMut(&mut Self)) {
        for child in &mut self.children {
            match child.tag {
                Tag::Return => visit(child),
                Tag::Function | Tag::Lambda | Tag::Class => {}
                _ => child.visit_returns(visit),
            }
        }
    }
}

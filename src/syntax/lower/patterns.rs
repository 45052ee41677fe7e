//! Assignments, destructuring and the patterns of `match`.

use std::ops::Range;

use super::{Lowerer, VariantKind, strip_quotes};
use crate::syntax::ir::{Expr, GuardKind, NodeId, Write};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

impl Lowerer<'_> {
    pub(super) fn lower_assignment(&mut self, node: &TaggedNode) -> NodeId {
        let (decorators, [target, rest @ ..]) = node.split_decorators() else { return self.lower_opaque(node) };
        self.lower_decorators(decorators);
        let mut write = Write {
            is_private: node.tag != Tag::Assign && self.hooks.is_private(self, node),
            optional: node.has_modifier(Modifier::Optional),
            decorators: std::mem::take(&mut self.decorators),
            ..Write::default()
        };
        self.with_saved_context(|this| {
            this.context.in_class_body = false;
            if node.tag == Tag::DeclareType {
                this.declare_type_parameters(node);
                write.value = Some(this.lower_type(node, rest));
                return;
            }
            for part in rest {
                match part.tag {
                    Tag::Type => write.ty = Some(this.lower_expression(part)),
                    Tag::Else => {}
                    _ => write.value = Some(this.lower_expression(part)),
                }
            }
        });
        let value = write.value;
        if let (Some(otherwise), Some(value)) = (node.find_child(Tag::Else), value) {
            let test = self.lower_pattern_test(target, value);
            self.with_saved_context(|this| {
                this.push_guard(Some(test), false, GuardKind::Branch);
                this.lower_expression(otherwise)
            });
            self.push_guard(Some(test), true, GuardKind::AfterExit);
            return test;
        }
        self.bind(target, node.tag, write);
        value.unwrap_or_else(|| self.emit(&node.bytes, Expr::Null))
    }

    /// Lowers `target += operand` and the like. The value of `target ??= operand` is `operand` itself.
    pub(super) fn lower_update(&mut self, node: &TaggedNode, target: &TaggedNode, operands: &[TaggedNode]) -> NodeId {
        let value = match self.lower_expressions(operands) {
            operands if node.has_modifier(Modifier::Coalesce) => operands.first().copied(),
            operands => Some(self.emit(&node.bytes, Expr::Opaque(operands))),
        };
        let write = Write { target: self.lower_expression(target), value, is_update: true, ..Write::default() };
        self.emit(&node.bytes, Expr::Write(Box::new(write)))
    }

    /// Emits `write` for `target`, which may be a pattern. `mode` is `Tag::Assign` unless names are declared.
    pub fn bind(&mut self, target: &TaggedNode, mode: Tag, mut write: Write) {
        match (target.tag, write.value) {
            (Tag::Name, _) if mode != Tag::Assign => _ = self.define(&target.bytes, self.get_source(target), write),
            (Tag::String, _) => _ = self.define(&target.bytes, strip_quotes(self.get_source(target)), write),
            (Tag::Name | Tag::Member | Tag::Index, _) => {
                let field = target.children.last().filter(|_| target.tag == Tag::Member);
                write.is_private |= field.is_some_and(|field| self.hooks.is_private_name(self.get_source(field)));
                write.target = self.lower_expression(target);
                self.emit(&target.bytes, Expr::Write(Box::new(write)));
            }
            (_, Some(value)) => {
                let value = write.ty.map_or(value, |ty| self.emit(&target.bytes, Expr::Cast(value, ty)));
                self.lower_pattern(target, value, mode);
            }
            (_, None) => {}
        }
    }

    /// Binds the names of `pattern`, and returns the test of whether `subject` matches it.
    pub fn lower_pattern_test(&mut self, pattern: &TaggedNode, subject: NodeId) -> NodeId {
        self.lower_pattern(pattern, subject, Tag::Matches)
            .unwrap_or_else(|| self.emit(&pattern.bytes, Expr::Bool(true)))
    }

    /// Binds the names of `pattern` to the parts of `subject`.
    ///
    /// If `mode` is `Tag::Matches` and the pattern is refutable, returns the test of whether it matches.
    pub(super) fn lower_pattern(&mut self, pattern: &TaggedNode, subject: NodeId, mode: Tag) -> Option<NodeId> {
        let (bytes, is_match) = (&pattern.bytes, mode == Tag::Matches);
        // In a refutable pattern, a capitalised name is a constant or a variant.
        let is_constant = pattern.tag != Tag::Name || self.get_source(pattern).starts_with(char::is_uppercase);
        match (pattern.tag, pattern.children.as_slice()) {
            (Tag::Member, [name]) if name.tag == Tag::Name => self.lower_pattern(name, subject, mode),
            (Tag::Name | Tag::Member | Tag::String | Tag::Number | Tag::True | Tag::False | Tag::Null, _)
                if is_match && is_constant =>
            {
                let test = Expr::Equals(subject, self.lower_expression(pattern));
                Some(self.emit(bytes, test))
            }
            (Tag::Name | Tag::Member | Tag::Index, _) => {
                self.bind(pattern, mode, Write { value: Some(subject), ..Write::default() });
                None
            }
            (Tag::Constant, [value]) => {
                let test = self
                    .hooks
                    .lower_constant_test(self, value, subject)
                    .unwrap_or_else(|| Expr::Equals(subject, self.lower_expression(value)));
                match test {
                    Expr::Equals(_, condition) if matches!(self.get_expr(subject), Expr::Bool(true)) => Some(condition),
                    _ => Some(self.emit(bytes, test)),
                }
            }
            (Tag::Operation, [operand]) if pattern.has_modifier(Modifier::Not) => {
                let test = Expr::Not(self.lower_pattern_test(operand, subject));
                Some(self.emit(bytes, test))
            }
            (Tag::Parameter, [target, .., default]) => {
                let value = Expr::Coalesce(subject, self.lower_expression(default));
                let value = self.emit(bytes, value);
                self.lower_pattern(target, value, mode)
            }
            (Tag::List | Tag::Record, parts) => {
                let tests = self.lower_subpatterns(pattern, parts, subject, mode);
                // The shape of `subject` decides the match if no part of the pattern does.
                self.emit_conjunction(bytes, tests)
                    .or_else(|| is_match.then(|| self.emit(bytes, Expr::Opaque(vec![subject]))))
            }
            (Tag::Call | Tag::Construct, [variant, parts @ ..]) => {
                self.lower_variant_pattern(pattern, variant, parts, subject, mode)
            }
            (Tag::Operation, alternatives) => {
                let tests: Vec<_> = alternatives.iter().map(|part| self.lower_pattern(part, subject, mode)).collect();
                let tests: Vec<_> = tests.into_iter().collect::<Option<_>>()?;
                tests.into_iter().reduce(|left, right| self.emit(bytes, Expr::Or(left, right)))
            }
            (Tag::Group | Tag::Spread | Tag::Alias, _) if !pattern.has_modifier(Modifier::Minus) => {
                let parts = pattern.children_except(&[Tag::Filter]);
                let tests = parts.filter_map(|part| self.lower_pattern(part, subject, mode)).collect();
                self.emit_conjunction(bytes, tests)
            }
            _ => is_match.then(|| self.emit(bytes, Expr::Opaque(vec![subject]))),
        }
    }

    fn lower_variant_pattern(
        &mut self,
        pattern: &TaggedNode,
        variant: &TaggedNode,
        parts: &[TaggedNode],
        subject: NodeId,
        mode: Tag,
    ) -> Option<NodeId> {
        let (bytes, kind) = (&variant.bytes, self.hooks.classify_variant(self.get_source(variant)));
        let mut tests = Vec::new();
        if mode == Tag::Matches {
            let test = if kind == VariantKind::NonNull {
                let null = self.emit(bytes, Expr::Null);
                Expr::Not(self.emit(bytes, Expr::Equals(subject, null)))
            } else {
                Expr::InstanceOf(subject, vec![self.in_type_context(|this| this.lower_expression(variant))])
            };
            tests.push(self.emit(bytes, test));
        }
        if matches!(kind, VariantKind::NonNull | VariantKind::Transparent) {
            tests.extend(parts.iter().filter_map(|part| self.lower_pattern(part, subject, mode)));
        } else if !parts.is_empty() {
            let payload = Expr::Cast(subject, self.lower_type(variant, [variant]));
            let payload = self.emit(bytes, payload);
            tests.extend(self.lower_subpatterns(pattern, parts, payload, mode));
        }
        self.emit_conjunction(&pattern.bytes, tests)
    }

    /// Matches each of `parts` against a named or positional member of `subject`, and returns their tests.
    fn lower_subpatterns(
        &mut self,
        pattern: &TaggedNode,
        parts: &[TaggedNode],
        subject: NodeId,
        mode: Tag,
    ) -> Vec<NodeId> {
        let has_named_parts = matches!(pattern.tag, Tag::Record | Tag::Construct);
        let mut parts = parts.iter().filter(|part| !matches!(part.tag, Tag::Type | Tag::Decorator));
        // Positions after a rest pattern are unknown.
        let mut position = Some(0usize);
        let (mut tests, mut previous_end) = (Vec::new(), pattern.bytes.start + 1);
        while let Some(part) = parts.next() {
            let separator = self.text.get(std::mem::replace(&mut previous_end, part.bytes.end)..part.bytes.start);
            let hole_count = count_holes(separator.unwrap_or_default(), position == Some(0));
            position = position.map(|index| index + hole_count);
            let part = part.strip_group();
            let (key, target) = match (part.tag, part.children.as_slice()) {
                (Tag::Spread, _) => {
                    position = None;
                    self.lower_pattern(part, subject, mode);
                    continue;
                }
                (Tag::Entry, [key, target @ ..]) => (Some(key), target.last().unwrap_or(key)),
                (Tag::Parameter, [key, ..]) if has_named_parts => (Some(key), part),
                (Tag::String | Tag::Member | Tag::Number, _) if has_named_parts => {
                    (Some(part), parts.next().unwrap_or(part))
                }
                _ => (has_named_parts.then_some(part), part),
            };
            let value = match (key, position) {
                (Some(key), _) if matches!(key.tag, Tag::Group | Tag::Member) => {
                    let key = self.lower_expression(key);
                    self.emit_index(&part.bytes, subject, key)
                }
                (Some(key), _) => self.emit_member(&key.bytes, subject, strip_quotes(self.get_source(key))),
                (None, Some(index)) => self.emit_member(&part.bytes, subject, &index.to_string()),
                (None, None) => self.emit(&part.bytes, Expr::Element(subject)),
            };
            position = position.map(|index| index + 1);
            tests.extend(self.lower_pattern(target, value, mode));
        }
        tests
    }

    fn emit_conjunction(&mut self, bytes: &Range<usize>, tests: Vec<NodeId>) -> Option<NodeId> {
        tests.into_iter().reduce(|left, right| self.emit(bytes, Expr::And(left, right)))
    }

    /// Returns the kind of the branch that runs if `pattern` matches.
    pub(super) fn get_branch_kind(&self, pattern: &TaggedNode) -> GuardKind {
        match (pattern.tag, pattern.children.first()) {
            (Tag::Group | Tag::Matches, Some(inner)) => self.get_branch_kind(inner),
            (Tag::Call, Some(variant))
                if self.hooks.classify_variant(self.get_source(variant)) == VariantKind::Error =>
            {
                GuardKind::Catch
            }
            _ => GuardKind::Branch,
        }
    }
}

/// Counts the omitted elements in `separator`, the text before an element of a list pattern such as `[, , third]`.
fn count_holes(separator: &str, is_first: bool) -> usize {
    let commas = separator.chars().take_while(|c| *c == ',' || c.is_whitespace()).filter(|c| *c == ',');
    commas.count().saturating_sub(usize::from(!is_first))
}

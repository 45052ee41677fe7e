//! Control flow, which becomes the guards of the nodes inside it.

use std::ops::Range;

use super::Lowerer;
use crate::syntax::ir::{Expr, GuardKind, NodeId, Write};
use crate::syntax::tags::{Tag, TaggedNode};

/// What the earlier cases of a `match` or `switch` leave to the next one.
struct CaseState {
    subject: NodeId,
    /// The path condition under which no earlier case has matched.
    unmatched_guard: Option<u32>,
    /// If the previous case falls through, its test, which is `None` for a default case.
    fallthrough: Option<Option<NodeId>>,
}

impl Lowerer<'_> {
    /// Lowers what is a statement in one language and may be an expression in another.
    pub(super) fn lower_control_flow(&mut self, node: &TaggedNode) -> NodeId {
        let expr = match (node.tag, node.children.as_slice()) {
            (Tag::Block | Tag::ValueBlock, _) => return self.lower_block(node),
            (Tag::If, [test, then, otherwise @ ..]) | (Tag::ReversedIf, [then, test, otherwise @ ..]) => {
                return self.lower_if(node, test, then, otherwise);
            }
            (Tag::Match, [subject, cases @ ..]) => self.lower_match(subject, cases),
            (Tag::For | Tag::Loop | Tag::Catch, parts) => self.with_saved_context(|this| {
                this.push_guard(None, true, if node.tag == Tag::Catch { GuardKind::Catch } else { GuardKind::Loop });
                match parts {
                    [target, iterable, body @ ..] if node.tag == Tag::For => {
                        let iterable = this.lower_expression(iterable);
                        this.open_block_scope();
                        this.bind_element(target, iterable);
                        this.lower_statements(body)
                    }
                    _ => {
                        this.open_block_scope();
                        this.lower_statements(parts)
                    }
                };
                Expr::Opaque(Vec::new())
            }),
            (Tag::Sequence, parts) => {
                self.lower_expressions(parts);
                Expr::Opaque(Vec::new())
            }
            (Tag::Scope, statements) => {
                let outer_scope = self.context.scope;
                self.open_scope();
                self.lower_statements(statements);
                self.context.scope = outer_scope;
                Expr::Opaque(Vec::new())
            }
            (Tag::Return | Tag::Yield, values) => {
                let value = values.first().map(|value| self.lower_expression(value));
                return self.emit_return(node, value);
            }
            (Tag::Throw, values) => Expr::Throw(self.lower_expressions(values)),
            (Tag::Assign | Tag::Bind | Tag::Declare | Tag::DeclareType, _) => return self.lower_assignment(node),
            (Tag::Update, [target, operands @ ..]) => return self.lower_update(node, target, operands),
            (Tag::Variant, _) => return self.lower_variant(node),
            (Tag::Alias, [value, target]) => {
                let value = self.lower_expression(value);
                self.bind(target, Tag::Bind, Write { value: Some(value), ..Write::default() });
                return value;
            }
            (Tag::Outer, names) => {
                names.iter().for_each(|name| self.mark_nonlocal(self.get_source(name)));
                Expr::Null
            }
            (Tag::Function | Tag::Impl, _) => return self.lower_definition(node),
            (Tag::Import | Tag::ImportModule | Tag::ImportFrom, _) => {
                self.lower_import(node);
                Expr::Null
            }
            (Tag::Broken, parts) => {
                // Error recovery can detach an exit from its condition, so no part guards the next.
                parts.iter().for_each(|part| {
                    _ = self.with_saved_context(|this| this.lower_statements(std::slice::from_ref(part)))
                });
                Expr::Opaque(Vec::new())
            }
            _ => return self.lower_opaque(node),
        };
        self.emit(&node.bytes, expr)
    }

    pub fn emit_return(&mut self, node: &TaggedNode, value: Option<NodeId>) -> NodeId {
        let id = self.emit(&node.bytes, Expr::Return(value));
        self.returns.push(id);
        id
    }

    fn lower_block(&mut self, node: &TaggedNode) -> NodeId {
        let value = self.with_saved_context(|this| {
            this.open_block_scope();
            this.lower_body(&node.children).filter(|_| node.tag == Tag::ValueBlock)
        });
        value.unwrap_or_else(|| self.emit(&node.bytes, Expr::Opaque(Vec::new())))
    }

    /// Lowers `statements`, and returns the last one if it is a tail expression.
    fn lower_body(&mut self, statements: &[TaggedNode]) -> Option<NodeId> {
        let last = self.lower_statements(statements);
        last.filter(|_| statements.last().is_some_and(|statement| self.hooks.is_tail_expression(self, statement)))
    }

    /// Lowers `statements` in order, and returns the last one. Their exits stay in the current path condition.
    pub fn lower_statements(&mut self, statements: &[TaggedNode]) -> Option<NodeId> {
        let entry_guard = self.context.guard;
        let (mut last, mut first_decorator, mut has_exited) = (None, 0, false);
        for (index, statement) in statements.iter().enumerate().filter(|(_, statement)| statement.tag != Tag::Decorator)
        {
            let decorators = &statements[std::mem::replace(&mut first_decorator, index + 1)..index];
            if self.hooks.is_ignored(self, statement, decorators) {
                last = None;
            } else if self.semantics.hoists_functions && matches!(statement.tag, Tag::Function | Tag::Impl) {
                last = self.with_saved_context(|this| {
                    this.context.guard = entry_guard;
                    Some(this.lower_statement(statement, decorators))
                });
            } else {
                if has_exited {
                    let never = self.emit(&statement.bytes, Expr::Bool(false));
                    self.push_guard(Some(never), true, GuardKind::AfterExit);
                }
                last = Some(self.lower_statement(statement, decorators));
                // A block can be left by a label, and a context manager can suppress an exception.
                let can_resume = matches!(statement.tag, Tag::Block | Tag::ValueBlock | Tag::Sequence | Tag::Catch);
                has_exited = decorators.is_empty() && !can_resume && self.always_exits(statement);
            }
        }
        last
    }

    fn lower_statement(&mut self, node: &TaggedNode, decorators: &[TaggedNode]) -> NodeId {
        let outer_guard = self.context.guard;
        self.lower_decorators(decorators);
        let is_gated = self.context.guard != outer_guard;
        let id = match node.tag {
            Tag::Class | Tag::Interface => self.lower_definition(node),
            Tag::Name if self.context.in_class_body => {
                self.define(&node.bytes, self.get_source(node), Write::default())
            }
            _ => self.lower_expression(node),
        };
        self.decorators.clear();
        if is_gated {
            self.context.guard = outer_guard;
        }
        id
    }

    /// Lowers an `if`. A branch that always exits adds the opposite condition to what follows.
    fn lower_if(
        &mut self,
        node: &TaggedNode,
        condition: &TaggedNode,
        then: &TaggedNode,
        otherwise: &[TaggedNode],
    ) -> NodeId {
        let (test, first) = self.with_saved_context(|this| {
            if this.semantics.declares_in_order {
                this.open_scope();
            }
            let test = this.lower_expression(condition);
            let kind = match condition.tag {
                Tag::Matches => this.get_branch_kind(condition),
                _ if this.hooks.is_error_test(this, condition) => GuardKind::Catch,
                _ => GuardKind::Branch,
            };
            this.push_guard(Some(test), true, kind);
            (test, this.lower_expression(then))
        });
        let mut values = vec![first];
        self.with_saved_context(|this| {
            let mut failed_test = test;
            for (index, branch) in otherwise.iter().enumerate() {
                this.push_guard(Some(failed_test), false, GuardKind::Branch);
                values.push(match branch.children.as_slice() {
                    // An `elif` that more branches follow. A loop keeps a long chain off the stack.
                    [condition, then] if index + 1 < otherwise.len() => {
                        failed_test = this.lower_expression(condition);
                        this.with_saved_context(|this| {
                            this.push_guard(Some(failed_test), true, GuardKind::Branch);
                            this.lower_expression(then)
                        })
                    }
                    _ => this.lower_expression(branch),
                });
            }
        });
        let id = self.emit(&node.bytes, Expr::Conditional(values));
        if self.always_exits(then) {
            self.push_guard(Some(test), false, GuardKind::AfterExit);
            return id;
        }
        if let Some(exit) = self.find_nested_exit(test + 1..id) {
            let reaches = self.emit(&node.bytes, Expr::Reaches(exit));
            self.push_guard(Some(reaches), false, GuardKind::AfterExit);
        }
        if matches!(otherwise, [only] if self.always_exits(only)) {
            self.push_guard(Some(test), true, GuardKind::AfterExit);
        }
        id
    }

    /// Returns the first exit among `ids` whose path condition has exactly two more tests than the current one.
    fn find_nested_exit(&self, mut ids: Range<NodeId>) -> Option<NodeId> {
        let get_outer = |guard: Option<u32>| {
            let guard = self.get_arena(guard?).guards[guard?];
            guard.test.map(|_| guard.outer)
        };
        ids.find(|id| {
            let node = &self.ir.nodes[*id];
            matches!(node.expr, Expr::Return(_) | Expr::Throw(_))
                && node.owner == self.context.owner
                && get_outer(node.guard).and_then(get_outer) == Some(self.context.guard)
        })
    }

    fn lower_match(&mut self, subject: &TaggedNode, cases: &[TaggedNode]) -> Expr {
        let subject = self.lower_expression(subject);
        let cases = match cases {
            [block] if block.tag == Tag::Block => &block.children,
            _ => cases,
        };
        let mut state = CaseState { subject, unmatched_guard: self.context.guard, fallthrough: None };
        let cases = cases.iter().filter(|case| case.tag != Tag::Decorator);
        Expr::Conditional(
            cases.filter_map(|case| self.with_saved_context(|this| this.lower_case(case, &mut state))).collect(),
        )
    }

    /// Lowers one case, and returns its value if it has one.
    fn lower_case(&mut self, case: &TaggedNode, state: &mut CaseState) -> Option<NodeId> {
        let (decorators, parts) = case.split_decorators();
        if self.hooks.is_ignored(self, case, decorators) {
            return None;
        }
        let (pattern, body) = match (case.tag, parts) {
            (Tag::Case, [pattern, body @ ..]) => (Some(pattern), body),
            _ => (None, parts),
        };
        let (filter, body) = match body {
            [filter, rest @ ..] if filter.tag == Tag::Filter => (Some(filter), rest),
            _ => (pattern.and_then(|pattern| pattern.find_child(Tag::Filter)), body),
        };
        let own_test = pattern.and_then(|pattern| self.lower_case_test(pattern, state.subject));
        let test = match (own_test, state.fallthrough.take()) {
            (Some(own), Some(earlier)) => earlier.map(|earlier| self.emit(&case.bytes, Expr::Or(earlier, own))),
            _ => own_test,
        };
        if own_test.is_none() {
            self.context.guard = state.unmatched_guard;
        }
        self.lower_decorators(decorators);
        self.decorators.clear();
        self.push_guard(test, true, pattern.map_or(GuardKind::Branch, |pattern| self.get_branch_kind(pattern)));
        let filter_test = filter.map(|filter| self.lower_expression(filter));
        if filter_test.is_some() {
            self.push_guard(filter_test, true, GuardKind::Branch);
        }
        let value = self.lower_body(body);

        if self.semantics.cases_fall_through && !self.ends_with_exit(body) {
            state.fallthrough = Some(test);
        } else if let Some(test) = test.filter(|_| decorators.is_empty()) {
            self.context.guard = state.unmatched_guard;
            let matched = filter_test.map_or(test, |filter| self.emit(&case.bytes, Expr::And(test, filter)));
            self.push_guard(Some(matched), false, GuardKind::Branch);
            state.unmatched_guard = self.context.guard;
        }
        value
    }

    /// Returns `None` if `pattern` matches every subject.
    fn lower_case_test(&mut self, pattern: &TaggedNode, subject: NodeId) -> Option<NodeId> {
        if self.semantics.compares_cases {
            let test = Expr::Equals(subject, self.lower_expression(pattern));
            return Some(self.emit(&pattern.bytes, test));
        }
        self.open_block_scope();
        self.lower_pattern(pattern, subject, Tag::Matches)
    }

    /// Binds the pattern `target` to any element of `iterable`.
    pub fn bind_element(&mut self, target: &TaggedNode, iterable: NodeId) {
        let value = Some(self.emit(&target.bytes, Expr::Element(iterable)));
        self.bind(target, Tag::Bind, Write { value, ..Write::default() });
    }

    /// Whether control never reaches the end of `node`.
    pub(super) fn always_exits(&self, node: &TaggedNode) -> bool {
        match (node.tag, node.children.as_slice()) {
            (Tag::Return | Tag::Throw | Tag::Exit, _) => true,
            (Tag::Block | Tag::ValueBlock | Tag::Else | Tag::Catch | Tag::Scope, statements) => {
                self.ends_with_exit(statements)
            }
            // A chain lists each `elif` as an `if` of two children, before the final `else`.
            (Tag::If, [_, then, chain @ .., otherwise]) => {
                self.always_exits(otherwise)
                    && self.always_exits(then)
                    && chain.iter().all(|branch| self.ends_with_exit(&branch.children))
            }
            (Tag::Sequence, parts) => {
                parts.iter().all(|part| part.tag != Tag::Catch || self.always_exits(part))
                    && parts.iter().any(|part| part.tag == Tag::Block && self.always_exits(part))
            }
            _ => self.hooks.is_exit(self, node),
        }
    }

    fn ends_with_exit(&self, statements: &[TaggedNode]) -> bool {
        let mut statements = statements.iter().rev().skip_while(|statement| statement.tag == Tag::Function);
        statements.next().is_some_and(|last| self.always_exits(last))
            && statements.next().is_none_or(|previous| previous.tag != Tag::Decorator)
    }
}

//! Literals, members, calls, containers and operators.

use std::ops::Range;

use super::Lowerer;
use crate::syntax::ir::{Expr, GuardKind, NodeId};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

impl Lowerer<'_> {
    pub fn lower_expression(&mut self, node: &TaggedNode) -> NodeId {
        if let Some(id) = self.hooks.lower_node(self, node) {
            return id;
        }
        let bytes = &node.bytes;
        let expr = match (node.tag, node.children.as_slice()) {
            (Tag::Name, _) => return self.emit_name(bytes, self.get_source(node)),
            (Tag::String, _) => return self.lower_string(node),
            (Tag::True | Tag::False, _) => Expr::Bool(node.tag == Tag::True),
            (Tag::Null, _) => Expr::Null,
            (Tag::Number, _) => Expr::Number(self.intern(self.get_source(node))),
            (Tag::Member | Tag::Group | Tag::Else | Tag::Filter | Tag::Cast, [only]) => {
                return self.lower_expression(only);
            }
            (Tag::Member, [object, names @ ..]) => {
                let object = self.lower_expression(object);
                return names.iter().filter(|name| name.tag != Tag::Type).fold(object, |object, name| {
                    self.emit_member(&name.bytes, object, strip_quotes(self.get_source(name)))
                });
            }
            (Tag::Index, [object, range]) if range.tag == Tag::Slice => self.lower_slice(object, range),
            (Tag::Index, [object, key]) => {
                let (object, key) = (self.lower_expression(object), self.lower_expression(key));
                return self.emit_index(bytes, object, key);
            }
            (Tag::Index, [object, ..]) => Expr::Element(self.lower_expression(object)),
            (Tag::Call | Tag::Construct, [callee, ..]) => return self.lower_call(node, callee),
            (Tag::Record, members) => {
                Expr::Record(members.iter().map(|member| self.lower_record_member(member)).collect())
            }
            (Tag::List, items) => Expr::List(self.lower_expressions(items)),
            (Tag::Comprehension, [item, clauses @ ..]) => self.lower_comprehension(item, clauses),
            (Tag::Entry, [.., _]) => return self.lower_entry(node),
            (Tag::Pair, [key, value]) => Expr::Entry(self.lower_expression(key), self.lower_expression(value)),
            (Tag::Spread, [operand, ..]) => Expr::Spread(self.lower_expression(operand)),
            (Tag::Operation, _) => return self.lower_operation(node),
            (Tag::Matches, [pattern, subject]) => {
                let subject = self.lower_expression(subject);
                return self.lower_pattern_test(pattern, subject);
            }
            (Tag::Group, [before @ .., last]) => {
                self.lower_expressions(before);
                return self.lower_expression(last);
            }
            (Tag::Cast, [value, ty @ ..]) => Expr::Cast(self.lower_expression(value), self.lower_type(node, ty)),
            (Tag::Type | Tag::Signature, _) => return self.lower_type(node, [node]),
            (Tag::Markup, children) => Expr::Markup(self.lower_expressions(children)),
            (Tag::Element, [name, attributes @ ..]) => {
                let (callee, props) = (self.lower_expression(name), Expr::Record(self.lower_expressions(attributes)));
                let args = vec![self.emit(bytes, props)];
                Expr::Markup(vec![self.emit(bytes, Expr::Call { callee, args, types: None })])
            }
            (Tag::Lambda, _) => return self.lower_function(node),
            (Tag::Class | Tag::Interface, _) => return self.lower_class(node),
            _ => return self.lower_control_flow(node),
        };
        self.emit(bytes, expr)
    }

    pub fn lower_expressions<'n>(&mut self, nodes: impl IntoIterator<Item = &'n TaggedNode>) -> Vec<NodeId> {
        nodes.into_iter().map(|node| self.lower_expression(node)).collect()
    }

    pub fn lower_opaque(&mut self, node: &TaggedNode) -> NodeId {
        let operands = Expr::Opaque(self.lower_expressions(&node.children));
        self.emit(&node.bytes, operands)
    }

    fn lower_string(&mut self, node: &TaggedNode) -> NodeId {
        let literal = self.emit_string(&node.bytes, strip_quotes(self.get_source(node)));
        if node.children.is_empty() {
            return literal;
        }
        let interpolations = node.children.iter().filter_map(|part| part.children.first());
        let parts = [vec![literal], self.lower_expressions(interpolations)].concat();
        self.emit(&node.bytes, Expr::Template(parts))
    }

    /// Emits `object[key]`, which is a member if `key` is a string literal or a position.
    pub fn emit_index(&mut self, bytes: &Range<usize>, object: NodeId, key: NodeId) -> NodeId {
        let expr = match self.get_expr(key) {
            Expr::StringLiteral(name) => Expr::Member(object, name.clone()),
            Expr::Number(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Expr::Member(object, digits.clone())
            }
            Expr::Number(_) => Expr::Element(object),
            _ => return self.emit(bytes, Expr::Index(object, key)),
        };
        self.set_expr(key, Expr::Null);
        self.emit(bytes, expr)
    }

    /// Lowers `object[start:end]` to `object.slice(start, end)`. An omitted `start` is 0.
    fn lower_slice(&mut self, object: &TaggedNode, range: &TaggedNode) -> Expr {
        let object = self.lower_expression(object);
        let callee = self.emit_member(&range.bytes, object, "slice");
        let mut args = Vec::new();
        if range.children.first().is_none_or(|bound| bound.bytes.start > range.bytes.start) {
            let zero = Expr::Number(self.intern("0"));
            args.push(self.emit(&range.bytes, zero));
        }
        args.extend(self.lower_expressions(&range.children));
        Expr::Call { callee, args, types: None }
    }

    /// Lowers the call `node`, with `callee` in place of its first child.
    pub fn lower_call(&mut self, node: &TaggedNode, callee: &TaggedNode) -> NodeId {
        let callee = match node.tag {
            Tag::Construct => self.in_type_context(|this| this.lower_expression(callee)),
            _ => self.lower_expression(callee),
        };
        let types = node.find_child(Tag::Type).map(|types| self.lower_expression(types));
        let args = self.lower_expressions(node.children_except(&[Tag::Type]).skip(1));
        if let Some(id) = self.hooks.lower_builtin_call(self, node, callee, &args) {
            self.set_expr(callee, Expr::Null);
            return id;
        }
        let id = self.emit(&node.bytes, Expr::Call { callee, args, types });
        // A call at the end of a method chain is cited on the line of its name.
        self.ir.nodes[id].line = self.ir.nodes[callee].last_line;
        id
    }

    fn lower_entry(&mut self, node: &TaggedNode) -> NodeId {
        let mut parts = node.children_except(&[Tag::Decorator]);
        let Some(key) = parts.next() else { return self.lower_opaque(node) };
        let entry = Expr::Entry(self.lower_key(key), self.lower_expression(parts.next_back().unwrap_or(key)));
        self.emit(&node.bytes, entry)
    }

    fn lower_key(&mut self, key: &TaggedNode) -> NodeId {
        match key.tag {
            Tag::Name => self.emit_string(&key.bytes, self.hooks.normalize_name(self.get_source(key))),
            _ => self.lower_expression(key),
        }
    }

    fn lower_record_member(&mut self, member: &TaggedNode) -> NodeId {
        let entry = match (member.tag, member.children.first()) {
            (Tag::Name, _) => Expr::Entry(self.lower_key(member), self.lower_expression(member)),
            (Tag::Function, Some(name)) => Expr::Entry(self.lower_key(name), self.lower_function(member)),
            _ => return self.lower_expression(member),
        };
        self.emit(&member.bytes, entry)
    }

    fn lower_comprehension(&mut self, item: &TaggedNode, clauses: &[TaggedNode]) -> Expr {
        let items = self.with_saved_context(|this| {
            this.context.in_class_body = false;
            for clause in clauses {
                if let (Tag::For, [target, iterable, ..]) = (clause.tag, clause.children.as_slice()) {
                    let iterable = this.lower_expression(iterable);
                    this.open_scope();
                    this.bind_element(target, iterable);
                } else {
                    let test = this.lower_expression(clause);
                    this.push_guard(Some(test), true, GuardKind::Branch);
                }
            }
            vec![this.lower_expression(item)]
        });
        if item.tag == Tag::Pair { Expr::Record(items) } else { Expr::List(items) }
    }

    fn lower_operation(&mut self, node: &TaggedNode) -> NodeId {
        let has = |modifier| node.has_modifier(modifier);
        let expr = match node.children.as_slice() {
            [operand] if has(Modifier::Not) => Expr::Not(self.lower_expression(operand)),
            [operand] if has(Modifier::Minus) && operand.tag == Tag::Number => {
                Expr::Number(self.intern(&format!("-{}", self.get_source(operand))))
            }
            [_] if has(Modifier::Void) => {
                self.lower_opaque(node);
                Expr::Null
            }
            [first, rest @ ..] if !rest.is_empty() && (has(Modifier::And) || has(Modifier::Or)) => {
                return self.lower_short_circuit(node, first, rest);
            }
            // `count > 0` has the truth value of `count`.
            [count, bound] if has(Modifier::Greater) && self.get_source(bound).parse() == Ok(0u8) => {
                return self.lower_expression(count);
            }
            [left, right] => return self.lower_binary(node, left, right),
            _ => return self.lower_opaque(node),
        };
        self.emit(&node.bytes, expr)
    }

    /// Lowers each operand under the condition that the earlier ones have not decided the result.
    fn lower_short_circuit(&mut self, node: &TaggedNode, first: &TaggedNode, rest: &[TaggedNode]) -> NodeId {
        let is_and = node.has_modifier(Modifier::And);
        let first = self.lower_expression(first);
        rest.iter().fold(first, |left, right| {
            let right = self.with_saved_context(|this| {
                this.push_guard(Some(left), is_and, GuardKind::Branch);
                this.lower_expression(right)
            });
            self.emit(&node.bytes, if is_and { Expr::And(left, right) } else { Expr::Or(left, right) })
        })
    }

    fn lower_binary(&mut self, node: &TaggedNode, left: &TaggedNode, right: &TaggedNode) -> NodeId {
        let typeof_operand = left.children.first().filter(|_| left.has_modifier(Modifier::Typeof));
        let (left, right) = (self.lower_expression(typeof_operand.unwrap_or(left)), self.lower_expression(right));
        let has_any = |modifiers: &[Modifier]| modifiers.iter().any(|modifier| node.has_modifier(*modifier));
        let is_string = |id| matches!(self.get_expr(id), Expr::StringLiteral(_) | Expr::Template(_));
        let expr = if typeof_operand.is_some() {
            match self.hooks.classify_name(self, &node.bytes, self.get_spelling(right)) {
                super::NameKind::Null => Expr::Equals(left, self.emit(&node.bytes, Expr::Null)),
                _ => Expr::InstanceOf(left, vec![right]),
            }
        } else if has_any(&[Modifier::Coalesce]) {
            Expr::Coalesce(left, right)
        } else if has_any(&[Modifier::In, Modifier::NotIn]) {
            Expr::In(left, right)
        } else if has_any(&[Modifier::Equal, Modifier::Unequal]) {
            Expr::Equals(left, right)
        } else if has_any(&[Modifier::Instance]) {
            Expr::InstanceOf(left, vec![right])
        } else if has_any(&[Modifier::Union]) {
            Expr::Conditional(vec![left, right])
        } else if is_string(left) || is_string(right) {
            Expr::Template(vec![left, right])
        } else {
            Expr::Opaque(vec![left, right])
        };
        let id = self.emit(&node.bytes, expr);
        if has_any(&[Modifier::Unequal, Modifier::NotIn]) { self.emit(&node.bytes, Expr::Not(id)) } else { id }
    }
}

/// Returns a string literal without its prefix and quotes, and any other `source` unchanged.
pub fn strip_quotes(source: &str) -> &str {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let Some(start) = source.find(QUOTES) else { return source };
    source[start..].trim_end_matches('#').trim_matches(char::from(source.as_bytes()[start]))
}

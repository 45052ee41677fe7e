//! Functions and their parameters, and the binding of any definition to its name.

use super::{Lowerer, NameKind, strip_quotes};
use crate::syntax::ir::{Expr, Function, NodeId, Parameter, Write};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

impl Lowerer<'_> {
    /// Lowers a function or class and binds it to its name.
    pub fn lower_definition(&mut self, node: &TaggedNode) -> NodeId {
        let is_private = self.hooks.is_private(self, node);
        let value = if node.tag == Tag::Function { self.lower_function(node) } else { self.lower_class(node) };
        if let Some(name) = node.get_name() {
            let optional = node.has_modifier(Modifier::Optional);
            let write = Write { value: Some(value), is_private, optional, ..Write::default() };
            self.define(&name.bytes, strip_quotes(self.get_source(name)), write);
        }
        value
    }

    /// Stores the values of `decorators` for the next definition.
    pub(super) fn lower_decorators(&mut self, decorators: &[TaggedNode]) {
        for decorator in decorators {
            let value = self.hooks.lower_decorator(self, decorator);
            self.decorators.extend(value);
        }
    }

    pub fn lower_function(&mut self, node: &TaggedNode) -> NodeId {
        let id = self.emit(&node.bytes, Expr::Null);
        let mut function = Function {
            class: self.context.class.filter(|_| self.context.in_class_body),
            is_getter: node.has_modifier(Modifier::Getter),
            decorators: std::mem::take(&mut self.decorators),
            ..Function::default()
        };
        let outer_returns = std::mem::take(&mut self.returns);
        self.with_saved_context(|this| {
            this.open_scope();
            this.context.owner = Some(id);
            this.context.in_class_body = false;
            this.declare_type_parameters(node);
            this.lower_signature_and_body(node, &mut function);
        });
        function.return_ids = std::mem::replace(&mut self.returns, outer_returns);
        function.inside = id + 1..self.next_id();
        self.hooks.finish_function(self, node, &mut function);
        self.set_expr(id, Expr::Function(Box::new(function)));
        id
    }

    fn lower_signature_and_body(&mut self, node: &TaggedNode, function: &mut Function) {
        let parts = node.children.as_slice();
        let (parameters, rest) = match parts.iter().position(|part| part.tag == Tag::Parameters) {
            Some(index) => (parts[index].children.as_slice(), &parts[index + 1..]),
            None if node.tag == Tag::Lambda => parts.split_at(parts.len().saturating_sub(1)),
            None => (&parts[..0], parts.get(1..).unwrap_or_default()),
        };
        let (mut follows_rest, mut receiver_count) = (false, 0);
        for parameter in parameters.iter().filter(|parameter| parameter.tag != Tag::Decorator) {
            let spread = Some(parameter).filter(|node| node.tag == Tag::Spread).or(parameter.children.first());
            let spread = spread
                .filter(|node| node.tag == Tag::Spread && parameter.tag != Tag::Record && parameter.tag != Tag::List);
            let is_keyword_only = follows_rest || spread.is_some_and(|spread| spread.has_modifier(Modifier::Keyword));
            let is_receiver = parameter.has_modifier(Modifier::Receiver);
            let position = match (is_receiver, is_keyword_only) {
                (true, _) => Parameter::RECEIVER,
                (_, true) => Parameter::KEYWORD_ONLY,
                _ => function.parameters.len().saturating_sub(receiver_count),
            };
            receiver_count += usize::from(is_receiver);
            function.parameters.extend(self.lower_parameter(parameter, position));
            follows_rest |= spread.is_some();
        }
        for part in rest {
            if part.tag == Tag::Type {
                function.return_type = Some(self.lower_expression(part));
                continue;
            }
            function.has_body = true;
            if !self.defer_body(part) {
                function.can_fall_through |= self.lower_function_body(part);
            }
        }
    }

    /// Returns whether `body` may end without a return.
    pub(super) fn lower_function_body(&mut self, body: &TaggedNode) -> bool {
        if body.tag == Tag::Block {
            self.lower_statements(&body.children);
            return !self.always_exits(body);
        }
        let value = self.lower_expression(body);
        self.emit_return(body.children.last().unwrap_or(body), Some(value));
        false
    }

    /// Returns `None` for the receiver and for a separator.
    fn lower_parameter(&mut self, node: &TaggedNode, position: usize) -> Option<NodeId> {
        let parts: Vec<&TaggedNode> = match node.tag {
            Tag::Parameter => node.children_except(&[Tag::Decorator]).collect(),
            _ => vec![node],
        };
        let (pattern, others) = parts.split_first()?;
        let rest = pattern.tag == Tag::Spread;
        let pattern = if rest { pattern.children.first()? } else { pattern };
        let name = (pattern.tag == Tag::Name).then(|| self.get_source(pattern));
        if name.is_some_and(|name| self.hooks.classify_name(self, &pattern.bytes, name) == NameKind::This) {
            return None;
        }
        let mut lower_part = |is_type| {
            others.iter().find(|part| (part.tag == Tag::Type) == is_type).map(|part| self.lower_expression(part))
        };
        let (ty, default) = (lower_part(true), lower_part(false));
        let (name, optional) = (name.map(|name| self.intern(name)), node.has_modifier(Modifier::Optional));
        let id = self
            .emit(&node.bytes, Expr::Parameter(Box::new(Parameter { name, position, ty, default, optional, rest })));
        self.lower_pattern(pattern, id, Tag::Declare);
        if let Some(class) = self.context.class.filter(|_| node.has_modifier(Modifier::Field)) {
            let (this, value) = (self.emit(&node.bytes, Expr::This(class)), Some(self.lower_expression(pattern)));
            let target = self.emit_member(&node.bytes, this, self.get_source(pattern));
            let is_private = self.hooks.is_private(self, node);
            self.emit(&node.bytes, Expr::Write(Box::new(Write { target, value, is_private, ..Write::default() })));
        }
        Some(id)
    }
}

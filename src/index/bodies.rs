//! The queries on a node that may lead into function bodies which are not parsed yet.

use std::collections::BTreeSet;
use std::ops::Range;
use std::vec;

use super::node::Node;
use super::occurrence::OccurrenceFilter;
use super::word_filter::{ASSIGNED, CALLED, EXTENDED, WRITTEN};
use crate::syntax::ir::{Expr, FileIr, NodeId, Variable};

impl<'p> Node<'p> {
    /// Every node in a function or class, in the order of evaluation.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let ids = self.get_inner_ids();
        self.iter_with_bodies(ids.clone(), self.find_inner_bodies(&ids))
    }

    /// The nodes `ids` of this node's arena, with those of the deferred `bodies` in their order of evaluation.
    pub(super) fn iter_with_bodies(self, ids: Range<NodeId>, bodies: Range<usize>) -> impl Iterator<Item = Self> {
        let mut start = ids.start;
        bodies.map(Some).chain([None]).flat_map(move |index| {
            let end = index.map_or(ids.end, |index| self.file.get_bodies()[index].successor);
            let before = (std::mem::replace(&mut start, end)..end).map(move |id| self.with_id(id));
            let body = index.into_iter().filter_map(move |index| self.file.load_body(index));
            before.chain(body.flat_map(|ir| self.file.iter_arena(ir)))
        })
    }

    /// The `This` and `Super` nodes in a class that are called, or constructed.
    pub fn find_self_calls(self) -> Vec<Self> {
        let ids = self.get_inner_ids();
        let inner_bodies = self.find_inner_bodies(&ids);
        let names = self.language().support().body_syntax().map_or(&[][..], |syntax| syntax.receiver_names);
        let bodies: BTreeSet<_> = names.iter().flat_map(|name| self.file.find_bodies(name, CALLED)).collect();
        let bodies: Vec<_> = bodies.range(inner_bodies).copied().collect();
        let deferred = self.file.load_bodies(&bodies).flat_map(|ir| self.file.iter_arena(ir));
        let is_self_call =
            |node: &Self| matches!(node.expr(), Expr::This(_) | Expr::Super(_)) && node.as_callee().is_some();
        let mut calls: Vec<_> = ids.map(|id| self.with_id(id)).chain(deferred).filter(is_self_call).collect();
        calls.sort_by_key(|call| call.position());
        calls
    }

    fn get_inner_ids(self) -> Range<NodeId> {
        match self.expr() {
            Expr::Function(function) => function.inside.clone(),
            Expr::Class(class) => class.inside.clone(),
            _ => 0..0,
        }
    }

    /// The indices of the deferred bodies inside this node, whose inner nodes are `ids`.
    fn find_inner_bodies(self, ids: &Range<NodeId>) -> Range<usize> {
        let bodies = self.file.get_bodies();
        let count_before = |id: NodeId| bodies.partition_point(|body| body.successor < id);
        if self.ir.successor.is_some() || ids.end == 0 {
            0..0
        } else {
            count_before(ids.start)..count_before(ids.end + 1)
        }
    }

    /// The deferred body of this function, which is the last one inside it.
    fn load_own_body(self) -> Option<&'p FileIr> {
        let index = self.find_inner_bodies(&self.get_inner_ids()).next_back()?;
        (self.file.get_bodies()[index].context.owner == Some(self.id)).then(|| self.file.load_body(index))?
    }

    /// The `return` and `yield` nodes of a function.
    pub fn returns(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        let ids = self.load_own_body().map(|body| &body.returns).or(self.as_function().map(|own| &own.return_ids));
        self.with_ids(ids.map_or(&[], Vec::as_slice))
    }

    /// Whether the body of a function may end without a return.
    pub fn falls_through(self) -> bool {
        let own = self.as_function().is_some_and(|function| function.can_fall_through);
        self.load_own_body().map_or(own, |body| body.falls_through)
    }

    /// The names, members and string literals `word` in this node's file whose text `filter` accepts, and some others.
    pub fn filter_mentions(self, word: &str, filter: OccurrenceFilter) -> Vec<Self> {
        self.file.find_mentions(word, &self.file.filter_bodies(word, filter))
    }

    /// The writes of the top-level variable `name` of this node's file.
    pub fn find_global_writes(self, name: &str) -> vec::IntoIter<Self> {
        self.file.find_global_writes(name)
    }

    /// The reads, in its file, of the variable that this name denotes.
    pub fn variable_reads(self) -> vec::IntoIter<Self> {
        self.filter_variable_reads(&|_| true)
    }

    /// Those of [`Self::variable_reads`] whose text `filter` accepts, and some others.
    pub fn filter_variable_reads(self, filter: OccurrenceFilter) -> vec::IntoIter<Self> {
        self.find_variable_uses(|variable| &variable.read_ids, || self.file.filter_bodies(self.word(), filter))
    }

    /// Those of [`Self::variable_reads`] that may be in the header of a class, and some others.
    pub fn find_header_reads(self) -> vec::IntoIter<Self> {
        self.find_variable_uses(|variable| &variable.read_ids, || self.file.find_bodies(self.word(), EXTENDED))
    }

    /// The `Write` nodes of the variable that this name denotes.
    pub fn variable_writes(self) -> vec::IntoIter<Self> {
        let is_definition = |write: Self| {
            write.as_write().is_some_and(|write| write.is_alias)
                || write.written_value().is_some_and(|value| value.has_body() || value.as_class().is_some())
        };
        let find_bodies = || {
            let mut writes = self.with_ids(self.variable().map_or(&[], |variable| &variable.write_ids));
            // Only a plain assignment replaces an import, a function or a class; a pattern or a loop may assign other variables.
            let usage = if writes.all(is_definition) { ASSIGNED } else { ASSIGNED | WRITTEN };
            self.file.find_bodies(self.word(), usage)
        };
        self.find_variable_uses(|variable| &variable.write_ids, find_bodies)
    }

    fn find_variable_uses(
        self,
        get_ids: fn(&Variable) -> &[NodeId],
        find_bodies: impl FnOnce() -> Vec<usize>,
    ) -> vec::IntoIter<Self> {
        let (Expr::Name(name, Some(id)), Some(variable)) = (self.expr(), self.variable()) else {
            return Vec::new().into_iter();
        };
        let mut uses: Vec<_> = self.with_ids(get_ids(variable)).collect();
        let Some(outline) = self.file.get_outline().filter(|outline| outline.variables.get(*id).is_some()) else {
            return uses.into_iter();
        };
        let declaration = self.with_ids(&variable.write_ids).next().filter(|_| outline.globals.get(name) != Some(id));
        let scope = declaration
            .and_then(Self::enclosing_function)
            .map(|function| function.find_inner_bodies(&function.get_inner_ids()));
        let mut bodies = find_bodies();
        bodies.retain(|index| scope.as_ref().is_none_or(|scope| scope.contains(index)));
        for ir in self.file.load_bodies(&bodies) {
            let ids = ir.outer_variables.get(id).map_or(&[][..], get_ids);
            uses.extend(ids.iter().map(|id| Self::new(self.file, ir, *id)));
        }
        if !bodies.is_empty() {
            uses.sort_by_key(|node| node.position());
        }
        uses.into_iter()
    }
}

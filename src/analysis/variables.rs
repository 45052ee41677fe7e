//! Data flow within one file: reaching definitions, and stores into the container that a variable or a field holds.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Analysis;
use super::fixpoint::{MemoTable, memoize};
use super::models::BuiltinModel;
use crate::index::{Node, OccurrenceFilter};
use crate::syntax::ir::{Expr, GuardKind, NodeId};

#[derive(Default)]
pub struct Tables<'p> {
    reaching_writes: MemoTable<Node<'p>, Rc<[Node<'p>]>>,
    stores: MemoTable<Node<'p>, Rc<[Store<'p>]>>,
}

impl<'p> Analysis<'p> {
    /// Memoises [`find_reaching_writes`].
    pub(super) fn get_reaching_writes(&self, read: Node<'p>) -> Rc<[Node<'p>]> {
        memoize(&self.variables.reaching_writes, read, || find_reaching_writes(read).into())
    }

    /// Memoises [`find_stores`].
    pub(super) fn get_stores(&self, holder: Node<'p>) -> Rc<[Store<'p>]> {
        // All uses of a variable have the same stores.
        let first_write = holder.variable().and_then(|variable| holder.with_ids(&variable.write_ids).next());
        let key = first_write.unwrap_or(holder);
        memoize(&self.variables.stores, key, || find_stores(holder, self.builtins).into())
    }
}

/// The writes of a variable whose value `read` may see.
pub fn find_reaching_writes<'p>(read: Node<'p>) -> Vec<Node<'p>> {
    let writes = read.variable_writes();
    if writes.clone().count() < 2 {
        return writes.collect();
    }
    let (local, remote): (Vec<_>, Vec<_>) =
        writes.partition(|write| write.enclosing_function() == read.enclosing_function());
    let (before, after) = local.split_at(local.partition_point(|write| write.position() < read.position()));
    let overwrites = |write: &Node<'p>| {
        write.as_write().is_some_and(|write| write.value.is_some() && !write.is_update) && dominates(*write, read)
    };
    let first_reaching = before.iter().rposition(overwrites).unwrap_or(0);
    // In a loop, a later write reaches the next iteration.
    let is_in_loop = |node: &Node, index: u32| node.iter_guards().any(|(own, _)| own == index);
    let mut loops = read.iter_guards().filter(|(_, guard)| guard.kind == GuardKind::Loop).map(|(index, _)| index);
    let carrying_loop = loops.find(|index| before.get(first_reaching).is_none_or(|write| !is_in_loop(write, *index)));
    let carried =
        after.iter().filter(|write| before.is_empty() || carrying_loop.is_some_and(|index| is_in_loop(write, index)));
    before[first_reaching..].iter().chain(carried).chain(&remote).copied().collect()
}

/// The tests in the path condition of `node`, innermost first, each with the truth value that it must have.
pub fn iter_tests<'p>(node: Node<'p>) -> impl Iterator<Item = (Node<'p>, bool)> {
    node.iter_guards().filter_map(move |(_, guard)| Some((node.with_id(guard.test?), guard.holds)))
}

/// The value of `node` if it is a variable that is assigned once, else `node`.
pub fn get_constant_value(node: Node<'_>) -> Node<'_> {
    let mut writes = node.variable_writes();
    writes.next().filter(|_| writes.next().is_none()).and_then(Node::written_value).unwrap_or(node)
}

/// The operands of `test`, each with the truth value that it must have for `test` to have the value `holds`.
pub fn list_conjuncts<'p>((test, holds): (Node<'p>, bool)) -> Vec<(Node<'p>, bool)> {
    let (mut pending, mut conjuncts) = (vec![(test, holds)], Vec::new());
    while let Some((test, holds)) = pending.pop() {
        match (test.expr(), holds) {
            (Expr::Not(operand), _) => pending.push((test.with_id(*operand), !holds)),
            (Expr::And(..), true) | (Expr::Or(..), false) => pending.extend(test.children().map(|own| (own, holds))),
            _ => conjuncts.push((test, holds)),
        }
    }
    conjuncts
}

/// The comparisons that must hold for `node` to run.
pub fn iter_required_equalities<'p>(node: Node<'p>) -> impl Iterator<Item = Node<'p>> {
    iter_tests(node).filter(|(test, holds)| *holds && matches!(test.expr(), Expr::Equals(..))).map(|(test, _)| test)
}

/// Whether `earlier` runs whenever `later`, in the same function, does.
pub fn dominates(earlier: Node, later: Node) -> bool {
    earlier.ir_node().guard.is_none_or(|guard| later.iter_guards().any(|(index, _)| index == guard))
}

/// The reads of the same variable as `node`, or the accesses in its file to a field of the same name.
pub fn find_aliases<'p>(node: Node<'p>) -> impl Iterator<Item = Node<'p>> {
    filter_aliases(node, &|_| true)
}

/// Those of [`find_aliases`] whose text `filter` accepts, and some others.
fn filter_aliases<'p>(node: Node<'p>, filter: OccurrenceFilter) -> impl Iterator<Item = Node<'p>> + use<'p> {
    let is_field = node.variable().is_none();
    let uses = match is_field {
        // A call or an index has no name, and a search for none would parse every body.
        true if node.word().is_empty() => Vec::new().into_iter(),
        true => node.filter_mentions(node.word(), &|text| text.may_be_member() && filter(text)).into_iter(),
        false => node.filter_variable_reads(filter),
    };
    let is_on_this = |access: Node| access.receiver().is_none_or(|receiver| receiver.is_this());
    let is_same_field = move |alias: &Node<'p>| {
        alias.receiver().is_some_and(|receiver| match is_on_this(node) {
            true => {
                is_on_this(*alias)
                    && alias.enclosing_class().map(Node::class_name)
                        == node
                            .enclosing_class()
                            .or(node.parent().and_then(Node::enclosing_class))
                            .map(Node::class_name)
            }
            false => node.receiver().is_some_and(|own| {
                own.word() == receiver.word()
                    && own.variable().map(std::ptr::from_ref) == receiver.variable().map(std::ptr::from_ref)
            }),
        })
    };
    uses.filter(move |alias| !is_field || is_same_field(alias))
}

/// For each arena of nodes, the further consumers of the nodes that have several, such as a value that a pattern takes apart.
#[derive(Default)]
pub struct Consumers<'p>(RefCell<FxHashMap<Node<'p>, FxHashMap<NodeId, Vec<NodeId>>>>);

impl<'p> Consumers<'p> {
    /// The nodes that have `node` as an operand.
    pub fn find(&self, node: Node<'p>) -> Vec<Node<'p>> {
        let collect_shared = || {
            let mut shared: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for consumer in node.arena_ids().map(|id| node.with_id(id)) {
                consumer
                    .children()
                    .filter(|child| child.parent() != Some(consumer))
                    .for_each(|child| shared.entry(child.id).or_default().push(consumer.id));
            }
            shared
        };
        let (mut arenas, first) = (self.0.borrow_mut(), node.with_id(node.arena_ids().start));
        let others = arenas.entry(first).or_insert_with(collect_shared).get(&node.id).into_iter().flatten();
        node.parent().into_iter().chain(others.map(|id| node.with_id(*id))).collect()
    }
}

/// A statement that adds to a container.
#[derive(Clone, Copy)]
pub struct Store<'p> {
    pub site: Node<'p>,
    pub key: StoreKey<'p>,
    pub value: Node<'p>,
}

#[derive(Clone, Copy)]
pub enum StoreKey<'p> {
    Name(&'p str),
    Computed(Node<'p>),
    /// The value is appended.
    None,
    /// The value is a container whose contents are copied.
    Merge,
}

impl<'p> StoreKey<'p> {
    pub fn as_name(self) -> Option<&'p str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

/// The stores into the container that the variable or field `holder` has.
pub fn find_stores<'p>(holder: Node<'p>, builtins: &BuiltinModel) -> Vec<Store<'p>> {
    let mut stores = Vec::new();
    let BuiltinModel { identity_methods, element_methods, merge_methods, insert_methods, .. } = builtins;
    let is_store = |name: &str| {
        [identity_methods, element_methods, merge_methods, insert_methods].iter().any(|set| set.contains(name))
    };
    for alias in filter_aliases(holder, &|text| text.may_receive_store(is_store)) {
        // `x.lock().await.push(y)` stores into `x`.
        let get_outer = |inner: &Node<'p>| {
            let method = inner.parent().filter(|member| member.receiver() == Some(*inner))?;
            let name = method.word();
            let is_transparent = identity_methods.contains(name) || element_methods.contains(name);
            method.as_callee().filter(|_| is_transparent)
        };
        let container = std::iter::successors(Some(alias), get_outer).last().unwrap_or(alias);
        let Some(access) = container.parent().filter(|access| access.receiver() == Some(container)) else { continue };
        let mut add_store = |site, key, value| stores.push(Store { site, key, value });
        let get_key = |key: Node<'p>| key.text().map_or(StoreKey::Computed(key), StoreKey::Name);
        if let Some((write, value)) = access.as_target().and_then(|write| Some((write, write.written_value()?))) {
            let key = match access.expr() {
                Expr::Member(_, name) => StoreKey::Name(name),
                Expr::Index(_, key) => get_key(access.with_id(*key)),
                _ => StoreKey::None,
            };
            add_store(write, key, value);
        } else if let Some(call) = access.as_callee() {
            if merge_methods.contains(access.word()) {
                for item in call.items() {
                    let (key, value) =
                        item.entry().map_or((StoreKey::Merge, item), |(key, value)| (get_key(key), value));
                    add_store(call, key, value);
                }
            } else if let Some(value) = call.items().next_back().filter(|_| insert_methods.contains(access.word())) {
                add_store(call, call.items().next().filter(|key| *key != value).map_or(StoreKey::None, get_key), value);
            }
        }
    }
    stores
}

//! Abstract values, and the call contexts in which expressions are evaluated.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::bounds::Gap;
use crate::index::{Module, Node};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Value<'p> {
    /// A string or a unit variant of an enum, with its literal or declaration.
    String(&'p str, Option<Node<'p>>),
    Bool(bool),
    Null,
    Function(Node<'p>, ContextId),
    Class(Node<'p>),
    Instance(Node<'p>),
    /// A record, a list or another container, as the expression that builds it.
    Container(Node<'p>, ContextId),
    Module(Module),
    /// A value of another package, by its path. `()` in the path is a call, and the node is the last such call.
    External(Rc<str>, Option<(Node<'p>, ContextId)>),
    /// A value that a library model describes, by its role.
    Modelled(&'p str),
    /// What a user configures or an application passes.
    UserProvided,
    /// A peer's message, user input, an I/O result or data computed from those. It passes every guard.
    RuntimeInput,
    Unknown(Gap<'p>),
}

impl<'p> Value<'p> {
    /// Whether it can have the truth value `truth` in a condition.
    pub fn can_be(&self, truth: bool) -> bool {
        match self {
            Self::String(text, _) => text.is_empty() != truth,
            Self::Bool(value) => *value == truth,
            Self::Null => !truth,
            Self::Function(..) | Self::Class(_) => truth,
            _ => true,
        }
    }

    /// Whether it equals the literal `other`, if that is known.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::String(left, _), Self::String(right, _)) => Some(left == right),
            (Self::Bool(left), Self::Bool(right)) => Some(left == right),
            (Self::Null, Self::Null) => Some(true),
            (Self::String(..) | Self::Bool(_) | Self::Null | Self::Function(..) | Self::Modelled(_), _) => Some(false),
            _ => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::String(..) | Self::Bool(_) | Self::Null)
    }

    pub fn as_str(&self) -> Option<&'p str> {
        if let Self::String(text, _) = self { Some(text) } else { None }
    }

    pub fn as_function(&self) -> Option<Node<'p>> {
        if let Self::Function(function, _) = self { Some(*function) } else { None }
    }

    /// The class that it is, or is an instance of.
    pub fn as_class(&self) -> Option<Node<'p>> {
        if let Self::Class(class) | Self::Instance(class) = self { Some(*class) } else { None }
    }

    pub fn as_external_path(&self) -> Option<&str> {
        if let Self::External(path, _) = self { Some(path) } else { None }
    }
}

/// The values that an expression may have, without duplicates.
pub type ValueSet<'p> = Rc<[Value<'p>]>;

/// A call string, as an index into [`Contexts`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ContextId(u32);

impl ContextId {
    /// Any call.
    pub const NONE: Self = Self(0);
}

/// One call in progress.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallContext<'p> {
    pub function: Node<'p>,
    pub call: Node<'p>,
    pub caller: ContextId,
    /// The context in which `function` was created.
    closure: ContextId,
}

/// Interns call strings.
#[derive(Default)]
pub struct Contexts<'p>(RefCell<IndexSet<CallContext<'p>, FxBuildHasher>>);

impl<'p> Contexts<'p> {
    /// Below this many calls, a parameter has the arguments of all callers. That loses precision, never a value.
    const MAX_LENGTH: usize = 2;

    /// Returns the context of the body of `function`, when `call` runs it in the context `caller`.
    pub fn enter(&self, function: Node<'p>, call: Node<'p>, caller: ContextId, closure: ContextId) -> ContextId {
        if function.as_function().is_some_and(|function| function.parameters.is_empty()) {
            return closure;
        }
        let length = std::iter::successors(self.get(caller), |context| self.get(context.caller)).count();
        let nesting = std::iter::successors(self.get(closure), |context| self.get(context.closure)).count();
        if length.max(nesting) >= Self::MAX_LENGTH {
            return ContextId::NONE;
        }
        ContextId(self.0.borrow_mut().insert_full(CallContext { function, call, caller, closure }).0 as u32 + 1)
    }

    /// Finds the call of `function` that `context` or one of its closures describes.
    pub fn find_call(&self, context: ContextId, function: Node<'p>) -> Option<CallContext<'p>> {
        std::iter::successors(self.get(context), |inner| self.get(inner.closure)).find(|call| call.function == function)
    }

    fn get(&self, context: ContextId) -> Option<CallContext<'p>> {
        self.0.borrow().get_index((context.0 as usize).checked_sub(1)?).copied()
    }
}

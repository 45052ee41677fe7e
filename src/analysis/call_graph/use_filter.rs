//! Rules out uses of a name by their spelling, before anything is parsed or resolved for them.

use super::accesses::get_declaring_class;
use crate::analysis::Analysis;
use crate::analysis::models::{is_compound, is_position};
use crate::analysis::resolve::find_own_members;
use crate::index::{Node, Occurrence, SourceFile, SourceIndex};

pub(super) struct UseFilter<'p> {
    index: &'p SourceIndex<'p>,
    /// The word that each use has.
    pub word: &'p str,
    /// A necessary condition on the text of a use, whichever type it belongs to.
    pub spelling: fn(Occurrence) -> bool,
    /// For a variant, or a function of an `impl` block with no trait: its type, whose name every path to it has.
    owner: Option<Node<'p>>,
}

impl<'p> UseFilter<'p> {
    /// `name` defines the member.
    pub fn new(analysis: &Analysis<'p>, name: Node<'p>) -> Self {
        let semantics = name.language().runtime_semantics();
        let has_paths = semantics.has_impl_blocks && !semantics.has_structural_interfaces;
        let filter =
            Self { index: analysis.index, word: name.word(), spelling: |text| text.may_be_member(), owner: None };
        let is_inherent =
            |block: &Node| block.as_class().is_some_and(|block| block.extends.is_some() && block.bases.is_empty());
        match find_variant(name) {
            Some(variant) if !has_paths => Self { word: variant.word(), spelling: |_| true, ..filter },
            _ if !has_paths => filter,
            // Only a pattern that names a variant takes its payload apart.
            Some(variant) => Self {
                word: variant.word(),
                spelling: |text| text.after.trim_ascii_start().starts_with(b"("),
                owner: get_declaring_class(variant),
                ..filter
            },
            None if is_variant(name) => Self {
                spelling: |text| text.get_path_qualifier().is_some(),
                owner: get_declaring_class(name),
                ..filter
            },
            None => {
                let block = get_declaring_class(name).filter(is_inherent);
                Self { owner: block.map(|block| analysis.resolver.resolve_impl_target(block)), ..filter }
            }
        }
    }

    /// False only if `file` has no use.
    pub fn accepts_file(&self, file: &SourceFile) -> bool {
        self.owner.is_none() || self.index.may_have_mention(file, self.word, &|text| self.accepts_text(text))
    }

    /// The mentions of [`Self::word`] in `file` that may be, or be beside, a use.
    pub fn find_mentions(&self, file: &'p SourceFile) -> Vec<Node<'p>> {
        let mut mentions = self.index.filter_mentions(file, self.word, &|text| self.accepts_text(text));
        mentions.retain(|mention| !mention.receiver().is_some_and(|receiver| self.is_other_type(receiver.word())));
        mentions
    }

    fn accepts_text(&self, text: Occurrence) -> bool {
        (self.spelling)(text) && !text.get_path_qualifier().is_some_and(|qualifier| self.is_other_type(qualifier))
    }

    /// Whether `name` is spelt as a type is, and denotes neither `owner` nor a variant of it.
    fn is_other_type(&self, name: &str) -> bool {
        self.owner.is_some_and(|owner| {
            name.starts_with(char::is_uppercase)
                && name.contains(char::is_lowercase)
                && !owner.language().support().body_syntax().is_some_and(|syntax| syntax.receiver_names.contains(&name))
                && owner.class_name() != Some(name)
                && find_own_members(owner, name).next().is_none()
                && !self.index.may_be_alias(name)
        })
    }
}

/// The name of the variant whose positional field `name` defines.
pub(super) fn find_variant(name: Node<'_>) -> Option<Node<'_>> {
    let class = get_declaring_class(name).filter(|_| is_position(name.word()))?;
    class.assignment_target().filter(|variant| is_variant(*variant))
}

fn is_variant(name: Node) -> bool {
    name.as_target().and_then(Node::as_write).is_some_and(|write| write.is_variant)
}

/// Whether `file` can only mean the top-level variable `name` of another file by importing or qualifying it.
/// Some tools make exports global, so this is not assumed of a name that is specific enough for that.
pub(super) fn needs_import(index: &SourceIndex, file: &SourceFile, name: Node) -> bool {
    !is_compound(name.word())
        && !name.language().runtime_semantics().has_shared_namespaces
        && !index.may_reexport_all(file)
        && ["import", "use", "require"].iter().any(|keyword| index.may_contain(file, keyword))
}

//! The files that may refer to a name, ranked and filtered before any is parsed.

use std::cell::Cell;
use std::cmp::Reverse;
use std::rc::Rc;

use heck::{ToLowerCamelCase, ToSnakeCase};

use super::CallGraph;
use super::accesses::get_declaring_class;
use super::use_filter::{UseFilter, needs_import};
use crate::analysis::fixpoint::memoize;
use crate::analysis::models::{is_compound, is_position};
use crate::index::{Node, Occurrence, SourceFile, Urgency, get_module_name};
use crate::paths::{count_common_segments, get_parent_directory, is_within};

pub(super) const DEFAULT_EXPORT: &str = "default";
const PREFETCH_DISTANCE: usize = 6;

/// The files that may refer to a name: its own, then those that name its class or module, then the others.
pub(super) struct Candidates<'p> {
    /// Each with whether its word filter allows a reference.
    pub files: Vec<(&'p SourceFile, bool)>,
    related_count: usize,
    /// Starts at 1, because the first file is being read.
    prefetched_count: Cell<usize>,
}

impl<'p> CallGraph<'_, 'p> {
    /// How many candidate files may refer to `definition` by a name that says which definition it means.
    pub fn count_likely_files(self, definition: Node<'p>) -> usize {
        let is_constructor = definition.is_constructor();
        definition.assignment_target().filter(|_| !is_constructor).map_or(usize::MAX, |name| self.count_files_for(name))
    }

    /// Whether so many files use `function` that, outside a known call, its arguments may be anything.
    pub fn is_utility(self, function: Node<'p>) -> bool {
        let name = function.assignment_target().filter(|name| !name.word().is_empty() && name.word() != DEFAULT_EXPORT);
        !function.is_constructor() && name.is_some_and(|name| self.is_widely_used(name))
    }

    /// Whether so many files have both `name` and the name of its class or module that it is general-purpose code.
    pub fn is_widely_used(self, name: Node<'p>) -> bool {
        const MAX_UTILITY_FILE_COUNT: usize = 60;
        self.get_candidates(name).related_count > MAX_UTILITY_FILE_COUNT
    }

    /// A one-word name is sought only in the files that name its class or module.
    pub(super) fn count_files_for(self, name: Node<'p>) -> usize {
        // The user of a structural interface names neither.
        let is_structural = name.language().runtime_semantics().has_structural_interfaces
            && name.variable().is_none()
            && name.assigned_value().is_some_and(Node::has_body);
        if is_compound(name.word())
            || is_structural
            || name.word() == DEFAULT_EXPORT
            || name.assigned_value().is_some_and(|value| value.as_class().is_some())
        {
            usize::MAX
        } else {
            self.get_candidates(name).related_count
        }
    }

    pub(super) fn get_candidates(self, name: Node<'p>) -> Rc<Candidates<'p>> {
        memoize(&self.tables.candidates, name, || {
            let mut files = match name.variable() {
                Some(variable) if !variable.exported => Vec::new(),
                Some(_) if name.word() == DEFAULT_EXPORT => {
                    self.analysis.index.find_candidate_files(get_module_name(name.path()))
                }
                // A positional field is read by a pattern that names its class.
                None if is_position(name.word())
                    && let Some(class) = get_declaring_class(name).and_then(Node::class_name) =>
                {
                    self.analysis.index.find_candidate_files(class)
                }
                _ => self.analysis.index.find_candidate_files(name.word()),
            };
            let is_private = name.as_target().and_then(Node::as_write).is_some_and(|write| write.is_private);
            let scope = is_private.then(|| self.analysis.index.get_private_scope(name.file)).flatten();
            files.retain(|file| {
                self.analysis.is_in_program(file, name)
                    && !std::ptr::eq(*file, name.file)
                    && scope.is_none_or(|scope| is_within(&file.path, scope))
            });
            let class = get_declaring_class(name);
            // A method that is called through a string needs no mention of its class.
            let is_named_beside = |file: &SourceFile| {
                let is_quoted = |before: &[u8], after: &[u8]| {
                    matches!((before.last(), after.first()), (Some(b'"'), Some(b'"')) | (Some(b'\''), Some(b'\'')))
                };
                class.is_some()
                    && name.assigned_value().is_some_and(Node::has_body)
                    && !is_compound(name.word())
                    && !self.analysis.builtins.is_builtin_method(name.word())
                    && get_parent_directory(&file.path) == get_parent_directory(name.path())
                    && self.analysis.index.has_occurrence(file, name.word(), is_quoted)
            };
            // A file may reach an instance through a field that is named after the class.
            let class_name = class.and_then(Node::class_name).filter(|name| is_compound(name));
            let holders: Vec<_> =
                class_name.into_iter().flat_map(|name| [name.to_snake_case(), name.to_lower_camel_case()]).collect();
            let is_related = |file| {
                self.is_related_file(file, name, class)
                    || holders.iter().any(|holder| self.analysis.index.may_access(file, holder))
                    || is_named_beside(file)
            };
            let mut ranked: Vec<_> = files.into_iter().map(|file| (!is_related(file), file)).collect();
            // An import is passed on only to files that name its module. So is a method that standard values have too.
            let is_import = name.as_target().and_then(Node::as_write).is_some_and(|write| write.is_alias)
                && name.word() != DEFAULT_EXPORT;
            let is_beside = |file: &SourceFile| {
                is_within(&file.path, get_parent_directory(name.path())) && self.analysis.index.may_reexport_all(file)
            };
            if is_import && !is_compound(name.word())
                || (name.variable().is_none() && self.analysis.builtins.is_builtin_method(name.word()))
            {
                let subclasses = std::cell::LazyCell::new(|| {
                    class
                        .filter(|class| !class.is_interface() && name.assigned_value().is_some_and(Node::has_body))
                        .map(|class| self.analysis.resolver.find_subclasses(class))
                        .unwrap_or_default()
                });
                let names_subclass = |file| {
                    subclasses
                        .iter()
                        .filter_map(|own| own.class_name())
                        .any(|own| self.analysis.index.may_contain(file, own))
                };
                ranked.retain(|(is_unrelated, file)| {
                    !is_unrelated || (is_import && is_beside(file)) || names_subclass(file)
                });
            }
            ranked.sort_by_cached_key(|(is_unrelated, file)| {
                (*is_unrelated, Reverse(count_common_segments(&file.path, name.path())))
            });
            let related_count = 1 + ranked.iter().filter(|(is_unrelated, _)| !is_unrelated).count();
            let files = [name.file].into_iter().chain(ranked.into_iter().map(|(_, file)| file));
            Rc::new(Candidates {
                files: files.map(|file| (file, self.may_refer(file, name))).collect(),
                related_count,
                prefetched_count: Cell::new(1),
            })
        })
    }

    /// Whether `file` names `class` or one of its ancestors or, without a class, the module of `definition`.
    pub(super) fn is_related_file(self, file: &SourceFile, definition: Node<'p>, class: Option<Node<'p>>) -> bool {
        let index = self.analysis.index;
        let ancestors = class.into_iter().flat_map(|class| self.analysis.resolver.get_ancestor_classes(class));
        let is_nameable = |class: &Node<'p>| {
            !class.is_interface()
                || std::ptr::eq(file, class.file)
                || class.assignment_target().and_then(Node::variable).is_none_or(|name| name.exported)
        };
        let mut names = ancestors.filter_map(|class| Some((class.class_name()?, is_nameable(&class)))).peekable();
        // A structural interface hides the name of the class.
        let is_hidden = || {
            class.is_some_and(|class| class.as_class().is_some_and(|block| block.extends.is_some()))
                && definition.language().runtime_semantics().has_structural_interfaces
                && get_parent_directory(&file.path) == get_parent_directory(definition.path())
        };
        std::ptr::eq(file, definition.file)
            || is_hidden()
            || match names.peek() {
                Some(_) => names.any(|(name, is_nameable)| is_nameable && index.may_contain(file, name)),
                None => index.may_contain(file, get_module_name(definition.path())),
            }
    }

    /// False if the text around each occurrence of `name` in `file` shows that it means something else.
    pub(super) fn may_use(self, file: &SourceFile, name: Node<'p>) -> bool {
        let index = self.analysis.index;
        memoize(&self.tables.possible_uses, (name, std::ptr::from_ref(file)), || match name.variable() {
            Some(_) if name.word() == DEFAULT_EXPORT => index.may_import_file(file, name.file),
            Some(_) if needs_import(index, file, name) => {
                index.may_have_mention(file, name.word(), &|text| text.may_be_member())
            }
            Some(_) => true,
            None => UseFilter::new(self.analysis, name).accepts_file(file),
        })
    }

    fn may_refer(self, file: &SourceFile, name: Node<'p>) -> bool {
        let index = self.analysis.index;
        match name.variable() {
            Some(_) => name.word() == DEFAULT_EXPORT || index.contains_word(file, name.word()),
            None => index.may_access(file, name.word()),
        }
    }

    /// Keeps the prefetching threads [`PREFETCH_DISTANCE`] files ahead of a search that is at `file_index`.
    pub(super) fn prefetch_next_uses(self, name: Node<'p>, file_index: usize) {
        let end = (file_index + 1 + PREFETCH_DISTANCE).min(self.count_files_for(name).max(file_index * 2));
        self.prefetch_uses(name, end, Urgency::Likely);
    }

    /// Prefetches the uses of `name` in its first `file_count` candidate files.
    pub(super) fn prefetch_uses(self, name: Node<'p>, file_count: usize, urgency: Urgency) {
        let candidates = self.get_candidates(name);
        let start = candidates.prefetched_count.get();
        let Some(files) = candidates.files.get(start..file_count.min(candidates.files.len())) else { return };
        candidates.prefetched_count.set(start + files.len());
        let files: Vec<_> = files
            .iter()
            .filter(|(file, may_refer)| *may_refer && self.may_use(file, name))
            .map(|(file, _)| *file)
            .collect();
        if !files.is_empty() {
            let UseFilter { word, spelling, .. } = UseFilter::new(self.analysis, name);
            // Most paths that end in a method's name are to the methods of other types.
            let is_access = |text: Occurrence| text.may_be_member() && text.get_path_qualifier().is_none();
            let filter = match name.variable() {
                Some(_) if word == DEFAULT_EXPORT => |_: Occurrence| false,
                Some(_) => |_: Occurrence| true,
                None if name.assigned_value().is_some_and(Node::has_body) => is_access,
                None => spelling,
            };
            self.analysis.index.prefetch_mentions(&files, word, filter, urgency);
        }
    }
}

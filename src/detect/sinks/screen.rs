//! Follows a server's icons to a user interface.

use rustc_hash::FxHashSet;

use super::MAX_OUTPUT_FACT_COUNT;
use crate::analysis::{Fact, Gap, GapKind, Propagation, Verdict};
use crate::catalog::Sink;
use crate::detect::{Signal, SignalDetector};
use crate::index::{Node, SourceFile};
use crate::paths::{get_extension, mentions_mcp};
use crate::syntax::ir::Expr;

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn trace_to_screen(&self, signal: Signal<'p>) {
        let mut search = self.start_search(&signal, Propagation::Derived).with_max_fact_count(MAX_OUTPUT_FACT_COUNT);
        let has_markup = self.has_markup_files();
        let mut whole_values = FxHashSet::default();
        let is_in_markup =
            |node: Node| node.ancestors().chain([node]).any(|around| matches!(around.expr(), Expr::Markup(_)));
        let classify = |fact: &Fact<'p>| match fact.path.first() {
            // Text outside markup, such as a dump of a whole message, shows no icon.
            _ if fact.is_text && !is_in_markup(fact.node) => Verdict::Discard,
            // Without markup, a value under its own key is shown only where that key is read, which starts its own search.
            Some(field) if !has_markup && *field == signal.kind.subject => Verdict::Discard,
            None if is_foreign_part(&mut whole_values, fact.node) => Verdict::Discard,
            None if self.is_displayed(fact.node) => Verdict::Sink,
            _ => Verdict::Propagate,
        };
        if !self.add_arrivals(Sink::Screen, &signal, &mut search, classify) {
            let foreign_screen =
                self.has_markup_in_other_language().then_some(Gap { kind: GapKind::UnreadFile, node: signal.site });
            self.record_unreached_sink(
                signal,
                search.gap().or(foreign_screen),
                "it is passed through, and never shown",
            );
        }
    }

    /// Whether markup in another language shows an icon for MCP, which the client may have sent there.
    fn has_markup_in_other_language(&self) -> bool {
        let is_markup = |file: &SourceFile| {
            file.language.is_some_and(|language| {
                language != self.sdks.language
                    && self.sdks.catalog.builtins[&language].markup_extensions.contains(get_extension(&file.path))
            })
        };
        let mut files = self.index.find_candidate_files("src").into_iter();
        files.any(|file| {
            is_markup(file)
                && mentions_mcp(&file.path)
                && ["icon", "icons"].iter().any(|word| self.index.may_contain(file, word))
        })
    }

    fn has_markup_files(&self) -> bool {
        let extensions = &self.analysis.builtins.markup_extensions;
        self.index.files().iter().any(|file| extensions.contains(get_extension(&file.path)))
    }
}

/// Whether `node` reads a member that no icon has from one of `whole_values`, to which it is otherwise added.
fn is_foreign_part<'p>(whole_values: &mut FxHashSet<Node<'p>>, node: Node<'p>) -> bool {
    let name = node.word().to_lowercase();
    let is_icon_part = ["src", "icon", "dark", "light", "href", "url", "uri"].iter().any(|part| name.contains(part))
        || !name.starts_with(char::is_alphabetic);
    let is_foreign = !is_icon_part && node.receiver().is_some_and(|receiver| whole_values.contains(&receiver));
    whole_values.extend((!is_foreign).then_some(node));
    is_foreign
}

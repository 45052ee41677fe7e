//! Why one line did or did not count.

use super::{AnalysisReport, Reader};
use crate::index::is_shipped_in_scope;
use crate::languages::Language;
use crate::source::Snapshot;

impl Reader<'_> {
    /// Why one line did or did not count, a sentence each.
    pub fn explain_line(&self, snapshot: &Snapshot, read: &AnalysisReport, file: &str, line: u32) -> Vec<String> {
        let is_here =
            |link: &&super::Evidence| link.path.file == file && (link.path.line..=link.path.end).contains(&line);
        let mut reasons = indexmap::IndexSet::new();
        for row in &read.rows {
            reasons.extend(
                row.chain
                    .iter()
                    .filter(is_here)
                    .map(|link| format!("It counts for {} ({}): it {}.", row.row, row.status, link.note)),
            );
            let misses = row.receipt.iter().flat_map(|receipt| &receipt.near_misses).filter(is_here);
            reasons.extend(
                misses.map(|miss| format!("It does not count for {}: {}.", row.row, miss.note.trim_end_matches('?'))),
            );
        }
        if reasons.is_empty() {
            reasons.extend(read.matches.iter().filter(is_here).map(|found| found.note.clone()));
        }
        if reasons.is_empty() {
            reasons.insert(self.explain_unmatched_line(snapshot, read, file, line));
        }
        reasons.into_iter().collect()
    }

    fn explain_unmatched_line(&self, snapshot: &Snapshot, read: &AnalysisReport, file: &str, line: u32) -> String {
        let ir = snapshot.read_text(file).and_then(|text| self.catalog.extractor.extract_ir(file, &text).ok());
        let has_code = ir.is_some_and(|ir| ir.nodes.iter().any(|node| node.line == line));
        match read.skipped.iter().find(|skipped| skipped.file == file) {
            Some(skipped) => format!("The file was skipped: {}.", skipped.reason),
            None if Language::from_path(file).is_none() => "The file's language is not analysed.".to_owned(),
            None if !is_shipped_in_scope(snapshot, &read.scope, file) => "The file is a test, an example, documentation or a copied dependency, so nothing in it counts.".to_owned(),
            None if !has_code => "No shipped code starts on this line: comments, docstrings and test-only items never count.".to_owned(),
            None => "No row rests on this line. It uses no surface of an SDK, or another place already proves what it would.".to_owned(),
        }
    }
}

//! The part of a registry that a command looks at: `--client` and `--changed-since`.

use crate::registry::prose::{Sentence, parse_sentences};
use crate::registry::{Citation, Entry, Note, Registry};

pub struct Selection<'a> {
    pub registry: &'a Registry,
    /// Empty selects all.
    clients: &'a [String],
    /// The registry at `--changed-since`.
    pub before: Option<Registry>,
}

impl<'a> Selection<'a> {
    pub fn new(registry: &'a Registry, clients: &'a [String], before: Option<Registry>) -> Self {
        Self { registry, clients, before }
    }

    pub fn has_client(&self, id: &str) -> bool {
        self.clients.is_empty() || self.clients.iter().any(|client| client == id)
    }

    pub fn list_entries(&self) -> Vec<&'a Entry> {
        let changed =
            |entry: &Entry| self.find_previous_entry(entry).is_none_or(|earlier| earlier.value != entry.value);
        self.registry.entries.iter().filter(|entry| self.has_client(&entry.id) && changed(entry)).collect()
    }

    pub fn list_notes(&self) -> Vec<&'a Note> {
        let is_selected = |note: &Note| self.clients.is_empty() || note.clients.iter().any(|id| self.has_client(id));
        let changed = |note: &Note| {
            let earlier = self.before.as_ref().and_then(|before| before.find_note(&note.id));
            earlier.is_none_or(|earlier| {
                earlier.file.body().lines().ne(note.file.body().lines()) || !has_same_pin(earlier, note)
            })
        };
        self.registry.notes.iter().filter(|note| is_selected(note) && changed(note)).collect()
    }

    /// Those of the entries, then those of the notes but for any into the code of a client that is not selected.
    pub fn list_citations(&self) -> Vec<&'a Citation> {
        let of_notes = self.list_notes().into_iter().flat_map(|note| &note.citations);
        let of_notes = of_notes.filter(|citation| !citation.is_own() || self.has_client(&citation.client));
        self.list_entries().into_iter().flat_map(|entry| &entry.citations).chain(of_notes).collect()
    }

    /// The entry as it was at `--changed-since`.
    pub fn find_previous_entry(&self, entry: &Entry) -> Option<&Entry> {
        self.before.as_ref()?.find_entry(&entry.id)
    }

    /// Whether the same claim already cited the same location at `--changed-since`.
    pub fn is_inherited(&self, citation: &Citation) -> bool {
        let Some(before) = &self.before else { return false };
        if citation.is_in_source_read() {
            let notes = before.find_note(&citation.claim).zip(self.registry.find_note(&citation.claim));
            return notes.is_some_and(|(earlier, note)| {
                let has_sentence = |sentence: &Sentence| citation.note.as_deref() == Some(sentence.text.trim());
                has_same_pin(earlier, note)
                    && (citation.note.is_none() || parse_sentences(earlier.file.body()).iter().any(has_sentence))
            });
        }
        let earlier = match citation.is_in_note() {
            true => before.find_note(&citation.claim).map(|note| &note.citations),
            false => before.find_entry(&citation.client).map(|entry| &entry.citations),
        };
        earlier.into_iter().flatten().any(|it| {
            (&it.claim, &it.target, &it.commit) == (&citation.claim, &citation.target, &citation.commit)
                && (&it.path, &it.title) == (&citation.path, &citation.title)
        })
    }
}

fn has_same_pin(earlier: &Note, note: &Note) -> bool {
    let [earlier, current] = [earlier, note]
        .map(|note| note.source_read_pin.as_ref().map(|pin| (&pin.citation.target, &pin.citation.commit)));
    earlier == current
}

//! Matches a reviewer's verdicts to the items that are open now.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::audit::review::ReviewItem;
use crate::registry::{Entry, Repo};
use crate::source::Commit;

pub struct Approvals {
    /// The reviewed items that have a verdict, by key.
    answers: FxHashMap<String, Vec<ReviewItem>>,
    /// Accepts every item of kind `rederived`.
    pub accepts_rederived: bool,
}

impl Approvals {
    pub fn new(reviewed: Vec<ReviewItem>, accepts_rederived: bool) -> Self {
        let mut answers: FxHashMap<String, Vec<ReviewItem>> = FxHashMap::default();
        for item in reviewed.into_iter().filter(|item| !item.verdict.is_null()) {
            answers.entry(item.get_key()).or_default().push(item);
        }
        Self { answers, accepts_rederived }
    }

    fn iter_answers(&self, item: &ReviewItem, head: &Commit) -> impl Iterator<Item = &ReviewItem> {
        self.answers.get(&item.get_key()).into_iter().flatten().filter(|answer| is_for_head(answer, head))
    }

    /// Returns the verdicts that approve `item` at `head`: none if any says `changed` and gives no correction.
    pub fn find_approvals(&self, item: &ReviewItem, head: &Commit) -> Vec<&ReviewItem> {
        let answers = || self.iter_answers(item, head);
        let is_rejected = answers().any(|answer| answer.verdict == "changed" && !answer.is_approved());
        answers().filter(|answer| answer.is_approved() && !is_rejected).collect()
    }

    /// Names each other commit than `head` at which verdicts on `entry` were given, whether or not their items are open.
    pub fn describe_other_heads(&self, entry: &Entry, head: &Commit) -> BTreeSet<String> {
        let (id, repo) = (&entry.id, entry.repo().map(Repo::to_key).unwrap_or_default());
        let is_of_entry = |answer: &&ReviewItem| match answer.subject.client.as_str() {
            "" => answer.repo.eq_ignore_ascii_case(&repo),
            client => client == id,
        };
        let describe = |ReviewItem { head: reviewed, .. }: &ReviewItem| {
            let head = &head.id[..8];
            format!("{id}: verdicts given at {reviewed} do not hold at {head}; review again, or pass --head {reviewed}")
        };
        let answers = self.answers.values().flatten().filter(is_of_entry);
        answers.filter(|answer| !is_for_head(answer, head)).map(describe).collect()
    }

    /// Explains each verdict on `item` at `head` that does not approve it.
    pub fn describe_unused_verdicts(&self, item: &ReviewItem, head: &Commit) -> Vec<String> {
        let describe = |answer: &ReviewItem| {
            let subject = answer.describe_subject();
            match (answer.verdict.as_str(), &answer.finding) {
                (Some("changed"), Some(finding)) => format!("{subject} changed: {finding}"),
                (Some("changed"), None) => {
                    format!("{subject} changed; add newNotes, newStatus or newSummary beside `claim`, or a finding")
                }
                (Some("holds"), _) => {
                    format!(
                        "{subject}: the verdict \"holds\" takes no corrections; make it \"changed\", or remove them"
                    )
                }
                _ => format!("{subject}: the verdict {} is neither \"holds\" nor \"changed\"", answer.verdict),
            }
        };
        self.iter_answers(item, head).filter(|answer| !answer.is_approved()).map(describe).collect()
    }
}

/// A verdict holds for the head that was reviewed, and for no other.
fn is_for_head(answer: &ReviewItem, head: &Commit) -> bool {
    answer.head.len() >= 7 && head.id.starts_with(&answer.head)
}

//! A command's exit status.

/// How a command ended, as its exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done = 0,
    /// There is something to act on.
    Attention = 1,
    /// An error, or a check that could not be made.
    Failed = 2,
}

impl Outcome {
    /// A check that could not be made fails a run only when there is nothing else to act on.
    pub fn from_checks(needs_attention: bool, is_incomplete: bool) -> Self {
        match (needs_attention, is_incomplete) {
            (true, _) => Self::Attention,
            (false, true) => Self::Failed,
            (false, false) => Self::Done,
        }
    }
}

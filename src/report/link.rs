//! Permalinks to cited code.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::grade::{AnalysisReport, SourceRange};
use crate::source::UrlComponents;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The pages of one commit on a forge whose URLs are known.
#[derive(Debug, Clone)]
pub struct Permalinks {
    /// The repository's own page.
    pub home: String,
    commit: String,
    is_gitlab: bool,
}

impl Permalinks {
    /// `repo` is a clone URL on GitHub or GitLab, in its HTTP or SSH form.
    pub fn new(repo: &str, commit: &str) -> Option<Self> {
        let UrlComponents { host, path: name, .. } = UrlComponents::parse(repo)?;
        let host = ["github.com", "gitlab.com"].into_iter().find(|known| known.eq_ignore_ascii_case(host))?;
        let home = format!("https://{host}/{}", encode_path(name.trim_end_matches('/').trim_end_matches(".git")));
        Some(Self { home, commit: encode_path(commit), is_gitlab: host == "gitlab.com" })
    }

    /// The pages of the commit that was read.
    pub fn from_report(read: &AnalysisReport) -> Option<Self> {
        Self::new(read.repo.as_ref()?, &read.commit.as_ref()?.id)
    }

    pub fn build_commit_url(&self) -> String {
        self.build_url("commit")
    }

    pub fn build_file_url(&self, file: &str) -> String {
        format!("{}/{}", self.build_url("blob"), encode_path(file))
    }

    pub fn build_range_url(&self, place: &SourceRange) -> String {
        let start = format!("{}#L{}", self.build_file_url(&place.file), place.line);
        let mark = if self.is_gitlab { "" } else { "L" };
        if place.end > place.line { format!("{start}-{mark}{}", place.end) } else { start }
    }

    fn build_url(&self, kind: &str) -> String {
        format!("{}/{}{kind}/{}", self.home, if self.is_gitlab { "-/" } else { "" }, self.commit)
    }
}

/// `path` as part of a URL.
pub fn encode_path(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED).to_string()
}

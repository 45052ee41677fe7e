//! The repositories that a registry names.

use crate::source::{UrlComponents, matches_charset};

/// A remote repository. The registry is untrusted, so it is always reached by https or ssh, never by a local path.
#[derive(Debug, Clone)]
pub struct Repo {
    /// What to fetch from.
    pub url: String,
    /// `owner/name` on GitHub, else `host/path`, in the case that it was written in.
    pub name: String,
    /// The repository's page.
    pub home: String,
}

impl Repo {
    /// Reads a clone URL or GitHub's `owner/name`. `None` for anything else.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let components = UrlComponents::parse(text);
        let is_bare = components.is_none();
        let UrlComponents { scheme, user, host, path } =
            components.unwrap_or(UrlComponents { scheme: "https", user: "", host: "github.com", path: text });
        let (scheme, host) = (scheme.to_lowercase(), host.to_lowercase());
        let (host, port) = host.split_at(host.find(':').unwrap_or(host.len()));
        let path = path.trim_end_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        let is_valid_user = match scheme.as_str() {
            "https" => user.is_empty(),
            "ssh" => user.is_empty() || matches_charset(user, "_.-"),
            _ => scheme.is_empty() && matches_charset(user, "_.-"),
        };
        let is_valid_host = matches_charset(host, ".-") && (port.is_empty() || port[1..].parse::<u16>().is_ok());
        let is_valid_path = matches_charset(path.trim_start_matches(['_', '~']), "_.~%+/-")
            && !path.split('/').any(|segment| matches!(segment, "" | "." | ".."));
        if !(is_valid_user && is_valid_host && is_valid_path) || is_bare && !is_owner_and_name(path) {
            return None;
        }
        let host = host.trim_start_matches("www.");
        let home = format!("https://{host}{}/{path}", if scheme == "https" { port } else { "" });
        let url = if is_bare { format!("{home}.git") } else { text.to_owned() };
        Some(Self { url, name: if host == "github.com" { path.into() } else { format!("{host}/{path}") }, home })
    }

    /// As `parse`, for the further spellings of a manifest or a remote.
    pub fn parse_lenient(text: &str) -> Option<Self> {
        let text = text.trim_start_matches("git+").trim_start_matches("github:").split('#').next()?;
        let secure = ["git://", "http://"].iter().find_map(|scheme| text.strip_prefix(scheme));
        let text = secure.map_or_else(|| text.to_owned(), |rest| format!("https://{rest}"));
        Self::parse_page_url(&text).map(|(repo, _)| repo).or_else(|| Self::parse(&text))
    }

    /// The address to record: a URI, which `git@host:path` is not, and one that anyone can fetch from GitHub.
    pub fn to_clone_uri(&self) -> String {
        let is_on_github = self.home.starts_with("https://github.com/");
        match self.url.split_once(':') {
            _ if is_on_github => format!("{}.git", self.home),
            Some((host, path)) if !path.starts_with("//") => format!("ssh://{host}/{path}"),
            _ => self.url.clone(),
        }
    }

    /// Reads the address of a page inside a repository, such as `…/tree/REV/src`, as the repository and that revision.
    pub fn parse_page_url(url: &str) -> Option<(Self, &str)> {
        let markers = ["/-/tree/", "/-/blob/", "/-/commit/", "/tree/", "/blob/", "/commit/", "/pull/"];
        let (repo, rest) = markers.iter().filter_map(|marker| url.split_once(marker)).min_by_key(|(it, _)| it.len())?;
        Some((Self::parse(repo)?, rest.split(['/', '#', '?']).next()?))
    }

    /// What two spellings of one repository share.
    pub fn to_key(&self) -> String {
        self.name.to_lowercase()
    }

    /// Whether an evidence record's `source` means this repository.
    pub fn matches_source(&self, source: &str) -> bool {
        let source = Self::parse(source).map_or_else(|| source.to_lowercase(), |repo| repo.to_key());
        self.to_key() == source || source.contains('/') && self.to_key().ends_with(&format!("/{source}"))
    }
}

impl PartialEq for Repo {
    fn eq(&self, other: &Self) -> bool {
        self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl Eq for Repo {}

fn is_owner_and_name(path: &str) -> bool {
    path.split_once('/').is_some_and(|(owner, name)| !owner.contains(['.', '~']) && !name.contains('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_are_equal() {
        for text in [
            "Acme/Tool",
            "https://github.com/acme/tool.git/",
            "git@github.com:acme/tool",
            "ssh://git@github.com/acme/tool",
        ] {
            assert_eq!(Repo::parse(text).unwrap().to_key(), "acme/tool", "{text}");
        }
        assert!(Repo::parse("https://git.example/acme/tool.git").unwrap().matches_source("acme/tool"));
        assert_eq!(Repo::parse_page_url("https://github.com/acme/tool/blob/0c0395d/a.md").unwrap().1, "0c0395d");
    }

    #[test]
    fn only_https_and_ssh_are_repositories() {
        let local = ["/srv/a", "../a", "./a", "~/a", "a/b/c", "C:\\a", "file:///a/b", "https://host/../a"];
        let other =
            ["ext::true", "git://host/a", "http://host/a", "--upload-pack=a/b", "ssh://-x/a", "https://u:p@host/a"];
        for text in local.iter().chain(&other) {
            assert!(Repo::parse(text).is_none(), "{text}");
        }
    }
}

//! Git URLs, with their credentials stored separately.

use std::fmt;

use anyhow::{Context, Result};

const GITHUB_URL: &str = "https://github.com/";

/// Displays without credentials.
#[derive(Clone)]
pub struct GitUrl {
    redacted: String,
    original: String,
}

/// The components of `scheme://user@host/path`, or of ssh's short form `user@host:path`, whose scheme is empty.
pub struct UrlComponents<'a> {
    pub scheme: &'a str,
    pub user: &'a str,
    /// With its `:port`, if it has one.
    pub host: &'a str,
    pub path: &'a str,
}

impl<'a> UrlComponents<'a> {
    pub fn parse(url: &'a str) -> Option<Self> {
        let (scheme, authority, path) = match url.split_once("://") {
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (Some(scheme).filter(|scheme| matches_charset(scheme, "+"))?, authority, path)
            }
            None => url
                .split_once(':')
                .filter(|(host, _)| host.contains('@') && !host.contains('/'))
                .map(|(a, p)| ("", a, p))?,
        };
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        Some(Self { scheme, user, host, path })
    }
}

impl GitUrl {
    /// `None` if `text` is no URL.
    pub fn parse(text: &str) -> Option<Self> {
        UrlComponents::parse(text)?;
        let original = text.trim_end_matches('/');
        Some(Self { redacted: strip_credentials(original), original: original.into() })
    }

    /// `None` unless `text` is `owner/name`.
    pub fn parse_github_shorthand(text: &str) -> Option<Self> {
        let (owner, name) = text.split_once('/')?;
        let valid = matches_charset(owner, "-_") && matches_charset(name.trim_start_matches(['.', '_']), "-_.");
        Self::parse(&format!("{GITHUB_URL}{text}")).filter(|_| valid)
    }

    /// Accepts only https and ssh, and nothing that git or ssh could take for an option or a local path.
    pub fn parse_untrusted(text: &str) -> Result<Self> {
        let is_safe = |url: &Self| {
            UrlComponents::parse(&url.original).is_some_and(|UrlComponents { scheme, user, host, path }| {
                matches!(scheme, "https" | "ssh" | "")
                    && (user.is_empty() || matches_charset(user, "-_.:"))
                    && matches_charset(host, "-.:")
                    && matches_charset(path.trim_start_matches(['/', '~', '.', '_']), "-_./~%+@")
            })
        };
        Self::parse_github_shorthand(text).or_else(|| Self::parse(text)).filter(is_safe).with_context(|| {
            let redacted = strip_credentials(text);
            format!(
                "{redacted} is not a plain https or ssh URL, so it is not fetched; correct it, or pass a clone with --repo"
            )
        })
    }

    /// The URL as it was given, if that holds credentials.
    pub fn get_authenticated_url(&self) -> Option<&str> {
        (self.original != self.redacted).then_some(&self.original)
    }

    /// Equal for the spellings of one repository on GitHub, so that they share a clone.
    pub fn to_cache_key(&self) -> String {
        match self.redacted.starts_with(GITHUB_URL) {
            true => self.redacted.trim_end_matches(".git").to_lowercase(),
            false => self.redacted.clone(),
        }
    }

    /// The form in which others can cite it: a URI, and https on the hosts where that is the same repository.
    pub fn to_citation_url(&self) -> String {
        match UrlComponents::parse(&self.redacted) {
            Some(UrlComponents {
                scheme: "" | "ssh",
                host: host @ ("github.com" | "gitlab.com" | "codeberg.org"),
                path,
                ..
            }) => {
                format!("https://{host}/{path}")
            }
            Some(UrlComponents { scheme: "", user, host, path }) => {
                format!("ssh://{user}@{host}/{}", path.trim_start_matches('/'))
            }
            _ => self.redacted.clone(),
        }
    }
}

impl fmt::Display for GitUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.redacted)
    }
}

/// `url` without its password, token or query. The user name of an ssh URL is no secret, and stays.
pub fn strip_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| *scheme != "file") else { return url.into() };
    // A password may hold a `/` that was left unescaped, so what comes before it may end at any later `@`.
    let authority = rest.split('/').next().unwrap_or(rest);
    let is_truncated = !authority.contains('@')
        && authority.split_once(':').is_some_and(|(host, port)| !host.starts_with('[') && port.parse::<u16>().is_err());
    let (user, rest) = match if is_truncated { rest } else { authority }.rfind('@') {
        Some(index) => (&rest[..index], &rest[index + 1..]),
        None => ("", rest),
    };
    let rest = rest.split('?').next().unwrap_or(rest);
    match user.split(':').next() {
        Some(name) if scheme.contains("ssh") && !name.is_empty() => format!("{scheme}://{name}@{rest}"),
        _ => format!("{scheme}://{rest}"),
    }
}

/// Whether `text` starts with a letter or digit, and holds only those and `punctuation`.
pub fn matches_charset(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

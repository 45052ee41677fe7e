//! Keeps a work list on GitHub: one comment on a pull request, or else one tracking issue.

mod api;

use std::collections::HashSet;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use serde_json::{Value, json};

pub use api::ApiError;
use api::{ApiClient, Method};

use crate::report::link::encode_path;
use crate::report::worklist::WorkList;
use crate::report::worklist::markdown::{self, MAX_COMMENT_BYTES};

/// Who writes with a workflow's own token.
const ACTIONS_LOGIN: &str = "github-actions[bot]";
const RETRY_DELAYS: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];
const ISSUE_TITLE: &str = "Claims that need a look";
/// Prefix of the HTML comment in which a tracking issue stores its item ids.
const ITEM_IDS_PREFIX: &str = "<!-- items:";
const MAX_STORED_ITEM_IDS: usize = 1_500;

/// The repository that a workflow runs in.
pub struct GitHub {
    api: ApiClient,
    owner: String,
    /// `/repos/owner/name`.
    root: String,
    /// The pull request that started the workflow.
    pub pull_request: Option<u64>,
}

fn read_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

impl GitHub {
    /// Reads the variables that GitHub Actions sets. It makes no request.
    pub fn from_environment() -> Result<Self> {
        let token = read_variable("GITHUB_TOKEN").or_else(|| read_variable("GH_TOKEN"));
        let token = token.context("writing to GitHub needs a token; set GITHUB_TOKEN")?;
        let repository = read_variable("GITHUB_REPOSITORY").unwrap_or_default();
        let (owner, name) =
            repository.split_once('/').context("writing to GitHub needs GITHUB_REPOSITORY, as owner/name")?;
        let base_url = read_variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".into());
        Ok(Self {
            api: ApiClient::new(&base_url, token.trim())?,
            owner: encode_path(owner),
            root: format!("/repos/{}/{}", encode_path(owner), encode_path(name)),
            pull_request: read_pull_request_number()?,
        })
    }

    /// Creates or updates the comment or issue marked `key` with `list`. Returns a description of the action.
    pub fn publish_work_list(&self, key: &str, list: &WorkList) -> Result<&'static str> {
        let marker = format!("<!-- mcp-evidence:{key} -->");
        retry_server_errors(|| match self.pull_request {
            Some(number) => self.upsert_comment(number, &marker, list),
            None => self.upsert_issue(&marker, list),
        })
    }

    fn upsert_comment(&self, number: u64, marker: &str, list: &WorkList) -> Result<&'static str> {
        let (comments, login) = (format!("{}/issues/{number}/comments", self.root), self.get_login()?);
        let body = render_body(marker, list);
        match self.api.find_item(&comments, |comment| is_marked(comment, marker, &login))? {
            None if list.iter_open_items().next().is_none() => Ok("there is nothing to say, so no comment was posted"),
            None => self.api.send(Method::POST, &comments, &json!({"body": body})).map(|_| "posted a comment"),
            Some(comment) if comment["body"] == body => Ok("the comment is up to date"),
            Some(comment) => {
                let path = format!("{}/issues/comments/{}", self.root, get_number(&comment, "id")?);
                self.api.send(Method::PATCH, &path, &json!({"body": body})).map(|_| "updated the comment")
            }
        }
    }

    fn upsert_issue(&self, marker: &str, list: &WorkList) -> Result<&'static str> {
        let (issues, login) = (format!("{}/issues", self.root), self.get_login()?);
        let is_tracker = |issue: &Value| issue["pull_request"].is_null() && is_marked(issue, marker, &login);
        let issue = self.api.find_item(&format!("{issues}?state=all&creator={}", encode_path(&login)), is_tracker)?;

        let mut list = list.clone();
        list.mark_known(&parse_stored_item_ids(
            issue.as_ref().and_then(|issue| issue["body"].as_str()).unwrap_or_default(),
        ));
        let ids: Vec<&str> = list.iter_open_items().take(MAX_STORED_ITEM_IDS).map(|item| item.id.as_str()).collect();
        let body = render_body(&format!("{marker}\n{ITEM_IDS_PREFIX} {} -->", encode_path(&ids.join("/"))), &list);
        let (change, done) = match (&issue, ids.is_empty()) {
            (None, true) => return Ok("there is nothing to say, so no issue was opened"),
            (None, false) => {
                let issue = json!({"title": ISSUE_TITLE, "body": body});
                return self.api.send(Method::POST, &issues, &issue).map(|_| "opened the tracking issue");
            }
            (Some(issue), true) if issue["state"] == "closed" => return Ok("the tracking issue stays closed"),
            (Some(_), true) => {
                (json!({"body": body, "state": "closed", "state_reason": "completed"}), "closed the tracking issue")
            }
            (Some(_), false) => (json!({"body": body, "state": "open"}), "updated the tracking issue"),
        };
        let number = get_number(&issue.unwrap_or_default(), "number")?;
        self.api.send(Method::PATCH, &format!("{issues}/{number}"), &change).map(|_| done)
    }

    /// Asks to merge `branch` into `base`, unless a pull request for it is open.
    pub fn open_pull_request(&self, branch: &str, base: &str, title: &str, body: &str) -> Result<&'static str> {
        retry_server_errors(|| self.ensure_pull_request(branch, base, title, body))
    }

    fn ensure_pull_request(&self, branch: &str, base: &str, title: &str, body: &str) -> Result<&'static str> {
        let pulls = format!("{}/pulls", self.root);
        if self
            .api
            .find_item(&format!("{pulls}?state=open&head={}%3A{}", self.owner, encode_path(branch)), |_| true)?
            .is_some()
        {
            return Ok("the pull request is open already");
        }
        let pull = json!({"title": title, "head": branch, "base": base, "body": body});
        self.api.send(Method::POST, &pulls, &pull).map(|_| "opened a pull request")
    }

    /// Who the token writes as. GitHub answers that for a person's token, and refuses a workflow's or an app's.
    fn get_login(&self) -> Result<String> {
        if let Some(login) = read_variable("MCP_EVIDENCE_LOGIN") {
            return Ok(login);
        }
        match self.api.get("/user") {
            Ok(user) => Ok(user["login"].as_str().unwrap_or(ACTIONS_LOGIN).into()),
            Err(error) if error.downcast_ref().is_some_and(ApiError::is_denial) => Ok(ACTIONS_LOGIN.into()),
            Err(error) => Err(error),
        }
    }
}

/// Repeats all of `operation`, with its search, since a POST that got a 5xx response may have taken effect.
fn retry_server_errors<T>(operation: impl Fn() -> Result<T>) -> Result<T> {
    for delay in RETRY_DELAYS {
        match operation() {
            Err(error) if error.downcast_ref().is_some_and(ApiError::is_server_error) => thread::sleep(delay),
            result => return result,
        }
    }
    operation()
}

fn read_pull_request_number() -> Result<Option<u64>> {
    let of_ref =
        read_variable("GITHUB_REF").and_then(|name| name.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok());
    let Some(path) = read_variable("GITHUB_EVENT_PATH") else { return Ok(of_ref) };
    let read = || anyhow::Ok(serde_json::from_slice::<Value>(&fs::read(&path)?)?);
    let event = read().with_context(|| format!("cannot read {path}, which GITHUB_EVENT_PATH names"))?;
    Ok(event["pull_request"]["number"].as_u64().or(of_ref))
}

fn render_body(header: &str, list: &WorkList) -> String {
    format!("{header}\n{}", markdown::render_markdown(list, MAX_COMMENT_BYTES.saturating_sub(header.len() + 1)))
}

/// Anyone can write the marker, so the author must match too.
fn is_marked(post: &Value, marker: &str, login: &str) -> bool {
    post["user"]["login"].as_str().is_some_and(|author| author.eq_ignore_ascii_case(login))
        && post["body"].as_str().is_some_and(|body| body.starts_with(marker))
}

fn parse_stored_item_ids(body: &str) -> HashSet<String> {
    let ids = body.lines().nth(1).and_then(|line| line.strip_prefix(ITEM_IDS_PREFIX)).unwrap_or_default();
    ids.split([' ', '/']).map(String::from).collect()
}

fn get_number(post: &Value, key: &str) -> Result<u64> {
    post[key].as_u64().with_context(|| format!("GitHub's answer has no `{key}`; check GITHUB_API_URL"))
}

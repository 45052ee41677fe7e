//! Requests to GitHub's REST API. The token goes to its address alone: no redirect or link is followed.

use std::fmt;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde_json::Value;
pub use ureq::http::Method;
use ureq::http::{HeaderMap, Request, StatusCode, Uri};
use ureq::{Agent, Proxy};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ATTEMPTS: usize = 4;
/// The longest wait for a rate limit to lift.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_mins(5);
/// What GitHub asks for when a rate limit names no wait.
const DEFAULT_WAIT: Duration = Duration::from_mins(1);
const PER_PAGE: usize = 100;
const MAX_PAGES: usize = 1_000;

pub struct ApiClient {
    agent: Agent,
    base_url: String,
    token: String,
}

/// A response that is neither a success nor a rate limit.
#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    message: String,
}

impl ApiError {
    /// The token may not do this. GitHub says "not found" of what a token may not see.
    pub fn is_denial(&self) -> bool {
        matches!(self.status, StatusCode::FORBIDDEN | StatusCode::NOT_FOUND)
    }

    pub fn is_server_error(&self) -> bool {
        self.status.is_server_error()
    }

    pub fn is_forbidden(&self) -> bool {
        self.status == StatusCode::FORBIDDEN
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hint = if self.is_denial() { "; check the token's permissions" } else { "" };
        write!(f, "GitHub answered {}: {}{hint}", self.status, self.message)
    }
}

impl std::error::Error for ApiError {}

impl ApiClient {
    pub fn new(base_url: &str, token: &str) -> Result<Self> {
        let uri: Uri = base_url.parse().context("GITHUB_API_URL is not a URL")?;
        let is_loopback = matches!(uri.host(), Some("127.0.0.1" | "[::1]" | "localhost"));
        ensure!(
            is_loopback || uri.scheme_str() == Some("https"),
            "GITHUB_API_URL must be https, to keep the token safe"
        );
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(Proxy::try_from_env().filter(|_| !is_loopback))
            .timeout_global(Some(TIMEOUT))
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")));
        Ok(Self {
            agent: config.build().new_agent(),
            base_url: base_url.trim_end_matches('/').into(),
            token: token.into(),
        })
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, &Value::Null)
    }

    pub fn send(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        Ok(self.send_with_retries(&method, path, body)?.1)
    }

    /// The first item of the list at `path` that satisfies `predicate`, on whichever page.
    pub fn find_item(&self, path: &str, predicate: impl Fn(&Value) -> bool) -> Result<Option<Value>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        for page in 1..=MAX_PAGES {
            let paged = format!("{path}{separator}per_page={PER_PAGE}&page={page}");
            let (headers, items) = self.send_with_retries(&Method::GET, &paged, &Value::Null)?;
            let items = items.as_array().with_context(|| format!("GitHub's answer for {path} is not a list"))?;
            let found = items.iter().find(|item| predicate(item));
            if found.is_some() || !get_header(&headers, "link").is_some_and(|links| links.contains("rel=\"next\"")) {
                return Ok(found.cloned());
            }
        }
        bail!("GitHub's list at {path} has more than {MAX_PAGES} pages")
    }

    fn send_with_retries(&self, method: &Method, path: &str, body: &Value) -> Result<(HeaderMap, Value)> {
        let failed = || format!("{method} {path} failed");
        for attempt in 1..=MAX_ATTEMPTS {
            let (status, headers, response_body) = self.send_once(method, path, body).with_context(failed)?;
            if status.is_success() {
                return Ok((headers, response_body));
            }
            let message = response_body["message"].as_str().unwrap_or("no reason given").replace(&self.token, "***");
            match get_rate_limit_wait(status, &headers, &message) {
                Some(wait) if wait <= MAX_RATE_LIMIT_WAIT && attempt < MAX_ATTEMPTS => sleep(wait),
                Some(_) => break,
                None => return Err(ApiError { status, message }).with_context(failed),
            }
        }
        bail!("{}: GitHub's rate limit did not lift in time; run again later", failed())
    }

    fn send_once(&self, method: &Method, path: &str, body: &Value) -> Result<(StatusCode, HeaderMap, Value)> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base_url))
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", "2022-11-28")
            .header("Authorization", format!("Bearer {}", self.token));
        let response = match body {
            Value::Null => self.agent.run(request.body(())?),
            _ => self.agent.run(request.header("Content-Type", "application/json").body(body.to_string())?),
        };
        let (head, mut response_body) = response?.into_parts();
        let body = match serde_json::from_reader(response_body.as_reader()) {
            // A gateway's error page is not JSON, and its status says enough.
            Err(_) if !head.status.is_success() => Value::Null,
            body => body.context("cannot read the response")?,
        };
        Ok((head.status, head.headers, body))
    }
}

/// How long to wait, if the response is a rate limit. GitHub gives those as 403 as well as 429.
fn get_rate_limit_wait(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<Duration> {
    let number = |name| get_header(headers, name)?.trim().parse::<u64>().ok();
    if let Some(seconds) = number("retry-after") {
        return Some(Duration::from_secs(seconds));
    }
    let is_limit = status == StatusCode::TOO_MANY_REQUESTS
        || status == StatusCode::FORBIDDEN && message.to_lowercase().contains("rate limit");
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let until = |reset: u64| Duration::from_secs(reset.saturating_sub(Timestamp::now().as_second().unsigned_abs()));
    is_limit.then(|| reset.map_or(DEFAULT_WAIT, until))
}

fn get_header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

//! A mock of GitHub's issue, comment and pull request calls for the repository `acme/registry`, on loopback.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

pub const TOKEN: &str = "made-up-token";
pub const BOT: &str = "github-actions[bot]";

/// A status, header lines and a body.
pub type MockResponse = (u16, String, Value);

#[derive(Default)]
pub struct MockState {
    pub comments: Vec<Value>,
    pub issues: Vec<Value>,
    pub pulls: Vec<Value>,
    /// The method and target of each request.
    pub requests: Vec<String>,
    /// Given, one each, to the next requests that write.
    pub queued_errors: VecDeque<MockResponse>,
    /// Whose token it is, if a person's.
    pub user: Option<&'static str>,
}

pub struct MockGitHub {
    address: String,
    state: Arc<Mutex<MockState>>,
}

impl MockGitHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let github = Self { address: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = github.state.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| handle_connection(stream, &state)));
        github
    }

    pub fn lock_state(&self) -> MutexGuard<'_, MockState> {
        self.state.lock().unwrap()
    }

    /// Sets what a runner would, but for the token. Without a pull request, the run is a scheduled one.
    pub fn set_runner_env<'a>(&self, command: &'a mut Command, pull_request: Option<u32>) -> &'a mut Command {
        let reference = pull_request.map_or("refs/heads/main".into(), |number| format!("refs/pull/{number}/merge"));
        command
            .env("GITHUB_API_URL", &self.address)
            .env("GITHUB_REPOSITORY", "acme/registry")
            .env("GITHUB_REF", reference)
    }

    /// The requests that wrote, since this was last asked.
    pub fn take_write_requests(&self) -> Vec<String> {
        self.lock_state().requests.drain(..).filter(|request| !request.starts_with("GET")).collect()
    }
}

fn handle_connection(mut stream: TcpStream, state: &Mutex<MockState>) {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let header =
        |name: &str| head.iter().filter_map(|it| it.split_once(": ")).find(|it| it.0.eq_ignore_ascii_case(name));
    let mut body = vec![0; header("content-length").map_or(0, |it| it.1.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let request_line: Vec<&str> = head[0].split(' ').collect();
    let (status, headers, body) = match header("authorization") {
        Some((_, value)) if value == format!("Bearer {TOKEN}") && header("user-agent").is_some() => state
            .lock()
            .unwrap()
            .handle_request(request_line[0], request_line[1], serde_json::from_slice(&body).unwrap_or_default()),
        provided => (401, String::new(), json!({"message": format!("Bad credentials: {provided:?}")})),
    };
    let (body, length) = (body.to_string(), body.to_string().len());
    write!(stream, "HTTP/1.1 {status} \r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}")
        .unwrap();
}

impl MockState {
    fn handle_request(&mut self, method: &str, target: &str, mut body: Value) -> MockResponse {
        let target = target.trim_start_matches("/repos/acme/registry");
        self.requests.push(format!("{method} {target}"));
        if method != "GET"
            && let Some(refusal) = self.queued_errors.pop_front()
        {
            return refusal;
        }
        let build_response = |status, body| (status, String::new(), body);
        if body["body"].as_str().is_some_and(|text| text.chars().count() > 65_536) {
            return build_response(422, json!({"message": "Body is too long"}));
        }
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (list, id) = match path.split('/').collect::<Vec<_>>()[1..] {
            ["user"] => {
                return self
                    .user
                    .map_or(build_response(403, json!({})), |login| build_response(200, json!({"login": login})));
            }
            ["issues", "7", "comments"] => (&mut self.comments, None),
            ["issues", "comments", id] => (&mut self.comments, Some(id)),
            ["issues"] => (&mut self.issues, None),
            ["issues", number] => (&mut self.issues, Some(number)),
            ["pulls"] => (&mut self.pulls, None),
            _ => return build_response(404, json!({})),
        };
        match (method, id.map(|id| id.parse::<usize>().unwrap())) {
            ("GET", None) => {
                let number = |name| query.split('&').find_map(|it| it.strip_prefix(name)?.parse::<usize>().ok());
                let (size, page) = (number("per_page=").unwrap_or(30).min(100), number("page=").unwrap_or(1));
                let link = if list.len() > size * page { "Link: </unused>; rel=\"next\"\r\n" } else { "" };
                (200, link.into(), list.iter().skip(size * (page - 1)).take(size).cloned().collect())
            }
            ("POST", None) => {
                (body["id"], body["number"]) = (list.len().into(), list.len().into());
                (body["user"], body["state"]) = (json!({"login": self.user.unwrap_or(BOT)}), "open".into());
                list.push(body.clone());
                build_response(201, body)
            }
            ("PATCH", Some(id)) => {
                list[id].as_object_mut().unwrap().append(body.as_object_mut().unwrap());
                build_response(200, list[id].clone())
            }
            _ => build_response(404, json!({})),
        }
    }
}

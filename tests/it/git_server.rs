//! A git server on loopback: HTTP in front of `git http-backend`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use crate::support::build_git_command;

#[derive(Default)]
pub struct ServerState {
    pub request_count: usize,
    /// The `Authorization` header without which a request is refused.
    pub authorization: Option<&'static str>,
    /// Drops the connection halfway through each pack.
    pub truncates_packs: bool,
    pub is_down: bool,
}

pub struct GitServer {
    port: u16,
    state: Arc<Mutex<ServerState>>,
}

impl GitServer {
    /// Serves the repositories in `root` until the tests end.
    pub fn start(root: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| handle_connection(&stream, &root, &state))
        });
        server
    }

    pub fn get_repo_url(&self, name: &str) -> String {
        format!("http://127.0.0.1:{}/{name}", self.port)
    }

    pub fn lock_state(&self) -> std::sync::MutexGuard<'_, ServerState> {
        self.state.lock().unwrap()
    }
}

fn handle_connection(mut stream: &TcpStream, root: &Path, state: &Mutex<ServerState>) {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    let mut state = state.lock().unwrap();
    state.request_count += 1;
    if head.is_empty() || reader.read_exact(&mut body).is_err() || state.is_down {
        return;
    }
    if state.authorization.is_some() && header("authorization") != state.authorization {
        let _ = write!(stream, "HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n");
        return;
    }

    let request: Vec<_> = head[0].split(' ').collect();
    let (path, query) = request[1].split_once('?').unwrap_or((request[1], ""));
    let mut backend = build_git_command(root);
    backend.args(["-c", "uploadpack.allowFilter=true", "http-backend"]).env("GIT_PROJECT_ROOT", root);
    backend.envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REQUEST_METHOD", request[0]),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
    ]);
    let passed = [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ];
    backend.envs(passed.map(|(variable, name)| (variable, header(name).unwrap_or(""))));
    let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    backend.stdin.take().unwrap().write_all(&body).unwrap();
    let mut reply = backend.wait_with_output().unwrap().stdout;
    if let Some(pack) = reply.windows(4).position(|bytes| bytes == b"PACK").filter(|_| state.truncates_packs) {
        reply.truncate(pack + 40);
    }
    let status = if reply.starts_with(b"Status: 404") { "404 Not Found" } else { "200 OK" };
    let _ = stream.write_all(&[format!("HTTP/1.0 {status}\r\n").as_bytes(), &reply].concat());
}

//! The demo app, as a process on a free port with a database of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::process::{Running, Signal};
use super::sandbox::{Sandbox, repository};

pub struct TodoApp {
    /// Such as `http://127.0.0.1:40123`, with no trailing slash.
    pub url: String,
    process: Running,
    _data: tempfile::TempDir,
}

impl TodoApp {
    pub fn healthy() -> Self {
        Self::start("healthy")
    }

    pub fn start(variant: &str) -> Self {
        Self::with_database(variant, &[])
    }

    pub fn with_database(variant: &str, content: &[u8]) -> Self {
        let data = tempfile::tempdir().unwrap();
        std::fs::write(data.path().join("todo.sqlite3"), content).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_jev-todo"));
        command.args([
            "--port",
            "0",
            "--quiet",
            "--database",
            "todo.sqlite3",
            "--variant",
            variant,
        ]);
        let mut process = Running::start(command.current_dir(data.path()));
        let greeting = process.first_line();
        let url = greeting.split_whitespace().last().unwrap().trim_end_matches('/').to_owned();
        Self { url, process, _data: data }
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn signal(&mut self, signal: Signal) {
        self.process.signal(signal);
    }

    /// Copies a file into the sandbox, with this app's address in place of the default one.
    pub fn copy_into(&self, sandbox: &Sandbox, file: &Path) -> PathBuf {
        let text = std::fs::read_to_string(file).unwrap();
        let name = file.file_name().unwrap().to_str().unwrap();
        sandbox.write(name, text.replace("http://127.0.0.1:8767", &self.url))
    }

    /// Does the same with a file of `examples/`, such as `create.json` or `policy.json`.
    pub fn example(&self, sandbox: &Sandbox, name: &str) -> PathBuf {
        self.copy_into(sandbox, &repository("examples").join(name))
    }

    /// Returns the status, and the body as JSON or else as a string.
    pub fn request(&self, method: &str, path: &str, body: &str) -> (u16, Value) {
        let (head, body) = http(&self.url, method, path, body);
        (head[9..12].parse().unwrap(), serde_json::from_str(&body).unwrap_or(body.into()))
    }

    pub fn add(&self, title: &str) -> Value {
        let (status, answer) =
            self.request("POST", "/api/todos", &json!({"title": title}).to_string());
        assert_eq!(status, 201);
        answer["todo"].clone()
    }

    pub fn todos(&self) -> Vec<Value> {
        self.request("GET", "/api/todos", "").1["todos"].as_array().unwrap().clone()
    }
}

/// Sends one request to a server at `http://host:port`, and returns the response's head and body.
pub fn http(origin: &str, method: &str, path: &str, body: &str) -> (String, String) {
    let host = origin.trim_start_matches("http://");
    let mut stream = BufReader::new(TcpStream::connect(host).unwrap());
    let length = body.len();
    let request = format!(
        "{method} {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {length}\r\n\r\n{body}"
    );
    stream.get_mut().write_all(request.as_bytes()).unwrap();
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(stream.read_line(&mut head).unwrap(), 0, "the response was cut short");
    }
    let length = head.to_lowercase().lines().find_map(|line| {
        line.strip_prefix("content-length:").map(|length| length.trim().parse().unwrap())
    });
    let mut body = String::new();
    stream.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
    (head, body)
}

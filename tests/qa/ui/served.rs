//! A project with a small app, and `jev-qa ui` on it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::checks::happens_within;
use crate::support::process::Running;
use crate::support::sandbox::Sandbox;
use crate::support::site::{Reply, Site};

pub const NOTE: &str = "jevqa/scenarios/note.yaml";
pub const SECRET: &str = "tr0ub4dor-and-more";

/// It asks for a button that the page does not have.
pub const BLOCKED: &str = r#"# Notes are what we sell.
name: A note is kept
start_url: /
limits: { input_timeout_seconds: 4 }
steps:
  - id: keep
    goal: Type "Milk {{run_id}}" into "Note" and click "Add" # the big one
    assertions:
      - { kind: visible, selector: { text: Kept } }
"#;

/// Its button lies in the middle of the viewport. The secret is shown in a red box.
const APP: &str = r#"<label>Note <input id=note></label><label>Key <input type=password></label>
<p role=status id=out></p><ul id=list></ul>
<button style="position: fixed; inset: 30%" id=keep
  onclick="save({text: note.value}).then(() => out.textContent = 'Kept').then(list)">Keep</button>
<button style="position: fixed; left: 0; bottom: 0; width: 300px; height: 100px; background: #f00">&lt;img src=/stolen> SECRET</button>
<script>const list = () => fetch('/notes').then((it) => it.json()).then((notes) =>
  $('#list').replaceChildren(...notes.map((it) => Object.assign(document.createElement('li'), {textContent: it.text})))); list()</script>"#;

pub fn healthy() -> String {
    BLOCKED.replace("\"Add\"", "\"Keep\"").replace("seconds: 4", "seconds: 20")
}

pub struct Project {
    pub sandbox: Sandbox,
    pub site: Site,
}

impl Project {
    pub fn new(note: &str) -> Self {
        let (sandbox, site) = (Sandbox::new(), Site::start());
        site.page("/", &APP.replace("SECRET", SECRET));
        site.route("/notes", |requests| {
            let saves = requests.iter().filter(|it| it.path == "/save");
            Reply::json(saves.map(|it| serde_json::from_str::<Value>(&it.body).unwrap()).collect())
        });
        let app = json!({"origin": "{{base_url}}", "methods": ["GET", "POST"]});
        sandbox
            .write("jevqa/policy.json", json!({"network": {"allowed_origins": [app]}}).to_string());
        sandbox.write("jev.toml", format!("[qa]\nbase_url = \"{}\"\n", site.url));
        sandbox.write(".env", format!("APP_KEY={SECRET}\n"));
        sandbox.write(NOTE, note);
        Self { sandbox, site }
    }

    pub fn serve(&self, arguments: &[&str]) -> Served {
        let mut process = Running::start(self.sandbox.jev_qa().args(arguments));
        let address = process.first_line();
        let (host, token) = address.trim_start_matches("http://").split_once('/').unwrap();
        Served { host: host.to_owned(), root: format!("/{token}"), address, process }
    }
}

pub struct Served {
    pub address: String,
    pub host: String,
    /// The page's path, which is the token between two slashes.
    pub root: String,
    pub process: Running,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

impl Served {
    fn send(&self, method: &str, path: &str, headers: &str, body: &str) -> BufReader<TcpStream> {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let host = if headers.contains("Host:") {
            String::new()
        } else {
            format!("Host: {}\r\n", self.host)
        };
        let length = body.len();
        let request = format!(
            "{method} {path} HTTP/1.1\r\n{host}{headers}Content-Type: application/json\r\n\
             Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        BufReader::new(stream)
    }

    /// Each of the `headers` ends with a line break.
    pub fn request(&self, method: &str, path: &str, headers: &str, body: &str) -> Answer {
        let mut stream = self.send(method, path, headers, body);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(stream.read_line(&mut head).unwrap(), 0, "the response was cut short");
        }
        let mut body = Vec::new();
        if !head.contains("event-stream") {
            // A refusal may close the connection on a body that it has not read.
            let _ = stream.read_to_end(&mut body);
        }
        Answer { status: head[9..12].parse().unwrap(), head, body }
    }

    pub fn try_command(&self, name: &str, mut fields: Value) -> Result<Value, String> {
        fields["command"] = name.into();
        let answer =
            self.request("POST", &format!("{}command", self.root), "", &fields.to_string());
        if answer.status == 200 {
            Ok(serde_json::from_slice(&answer.body).unwrap())
        } else {
            Err(answer.text())
        }
    }

    #[track_caller]
    pub fn command(&self, name: &str, fields: Value) -> Value {
        self.try_command(name, fields).unwrap()
    }

    /// For as long as the stream is kept, the server counts a page as open.
    pub fn watch(&self) -> BufReader<TcpStream> {
        self.send("GET", &format!("{}state", self.root), "", "")
    }

    pub fn state(&self) -> Value {
        let mut lines = self.watch().lines().map(Result::unwrap);
        let data = lines.find_map(|line| line.strip_prefix("data: ").map(str::to_owned));
        serde_json::from_str(&data.unwrap()).unwrap()
    }

    /// Returns the first state that meets the condition.
    #[track_caller]
    pub fn wait_for(&self, what: &str, is_met: impl Fn(&Value) -> bool) -> Value {
        let mut state = Value::Null;
        let has_happened = happens_within(std::time::Duration::from_secs(120), || {
            state = self.state();
            is_met(&state)
        });
        assert!(has_happened, "timed out waiting for {what}: {state:#}");
        state
    }

    #[track_caller]
    pub fn wait_for_phase(&self, phase: &str) -> Value {
        self.wait_for(phase, |state| state["live"]["phase"] == phase)
    }

    /// Waits until there are this many runs and no job. Returns each as `standing verdict`.
    #[track_caller]
    pub fn wait_for_runs(&self, count: usize) -> Vec<String> {
        let runs = |state: &Value| state["runs"].as_array().unwrap().clone();
        let state = self.wait_for("the runs", |it| it["job"].is_null() && runs(it).len() >= count);
        let word = |value: &Value| value.as_str().unwrap().to_owned();
        runs(&state)
            .iter()
            .map(|run| word(&run["standing"]) + " " + &word(&run["verdict"]))
            .collect()
    }

    pub fn run(&self, keys: &[&str], starts_paused: bool) {
        self.command("run", json!({"keys": keys, "starts_paused": starts_paused}));
    }

    pub fn set_options(&self, runs_on_save: bool, stays_open: bool) {
        let options = json!({"runs_on_save": runs_on_save, "stays_open": stays_open});
        self.command("set_options", json!({"options": options}));
    }
}

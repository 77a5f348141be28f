//! Runs a real agent client against a scripted model, where only loopback exists.

use std::io::Write;

use serde_json::{Value, json};

use super::{Outcome, Project, REPOSITORY, tools};

/// `opencode run` alone exits before a plugin can send the agent back, so it gets a server that
/// lives until the loop has ended, as the terminal interface has. `$0` is the prompt.
const OPENCODE_SESSION: &str = r#"opencode serve --port 4096 >../server.log 2>&1 &
until grep -qs listening ../server.log; do sleep 0.2; done
opencode run --attach http://127.0.0.1:4096 "$0"
timeout 120 moai-loop status --watch
kill $!"#;

pub struct Conversation {
    pub outcome: Outcome,
    /// The text that the model was shown, request by request.
    pub shown: Vec<String>,
}

pub fn say(text: &str) -> Value {
    json!({"say": text})
}

pub fn runs(command: &str) -> Value {
    json!({"run": command})
}

impl Project {
    /// Puts a shell script on `PATH` as an agent. `$N` is its iteration and `$PROMPT` its prompt's
    /// file, which `prompt` reads afterwards.
    pub fn agent(&self, name: &str, script: &str) {
        let start = format!("N=$MOAI_LOOP_ITERATION PROMPT={}/prompt.$N", self.outside.display());
        self.program(name, &format!("{}\ncat > $PROMPT\n{script}", start.replace(' ', "\n")));
    }

    /// Runs a loop whose agent is that script.
    pub fn drive(&self, flags: &str, script: &str) -> Outcome {
        self.agent("agent", script);
        self.run(&format!("run --agent-command agent {flags}"))
    }

    #[track_caller]
    pub fn prompt(&self, iteration: u32) -> Outcome {
        let stdout = self.read(&format!("../prompt.{iteration}"));
        Outcome { code: None, stdout, stderr: String::new() }
    }

    pub fn writes(&self, path: &str, content: &str) -> Value {
        json!({"write": self.root.join(path), "content": content})
    }

    /// Runs `command` with the pinned clients on `PATH`, all of them pointed at the scripted model.
    pub fn with_model(&self, command: &[&str], script: &[Value]) -> Conversation {
        let log = self.outside.join("shown.json");
        let mut isolated = self.command("unshare");
        isolated.args([
            "--user",
            "--map-root-user",
            "--net",
            "python3",
            &format!("{REPOSITORY}/tests/cli/support/scripted_model.py"),
        ]);
        let clients = format!("{0}/clients/bin:{0}/other-clients/bin", tools().display());
        let mut child = isolated.arg(clients).arg(&log).args(command).spawn().unwrap();
        child.stdin.take().unwrap().write_all(json!(script).to_string().as_bytes()).unwrap();
        let outcome = Outcome::of(child);
        let shown = std::fs::read(log).unwrap_or_else(|_| panic!("{outcome}"));
        Conversation { shown: serde_json::from_slice(&shown).unwrap(), outcome }
    }

    /// One headless turn of a client.
    pub fn converse(&self, client: &str, prompt: &str, script: &[Value]) -> Conversation {
        let command: &[&str] = match client {
            "claude" => &[
                "claude",
                "--permission-mode",
                "acceptEdits",
                "--output-format",
                "stream-json",
                "--verbose",
                "-p",
            ],
            // The test wrote these hooks itself, and says so with the client's own flag.
            "codex" => {
                &["codex", "exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust"]
            }
            "copilot" => &["copilot", "--allow-tool", "write", "-p"],
            "qwen" => &["qwen", "--approval-mode", "auto-edit"],
            "opencode" => &["sh", "-c", OPENCODE_SESSION],
            _ => &[
                "env",
                "GEMINI_CLI_TRUST_WORKSPACE=true",
                "gemini",
                "--approval-mode",
                "auto_edit",
                "-p",
            ],
        };
        self.with_model(&[command, &[prompt]].concat(), script)
    }
}

impl Conversation {
    #[track_caller]
    pub fn showed(&self, request: usize, text: &str) -> &Self {
        let shown = self
            .shown
            .get(request)
            .unwrap_or_else(|| panic!("only {} requests\n{}", self.shown.len(), self.outcome));
        assert!(
            shown.contains(text),
            "expected {text:?} in request {request}:\n{shown}\n{}",
            self.outcome
        );
        self
    }
}

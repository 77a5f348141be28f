//! One running server, kept in step with a tree.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use lsp_types::{FileChangeType, Url};
use serde_json::{Value, json};

use super::client::Client;
use super::transport::Transport;
use super::{ServerError, convert};
use crate::config::catalog::LanguageSpec;
use crate::languages::{SelectedTool, Target};
use crate::model::{Change, Diagnostics, Hash, Tree, Unavailable};
use crate::text::{self, Encoding};

pub struct Session {
    pub client: Client,
    pub checker: SelectedTool,
    pub encoding: Encoding,
    pub is_reusable: bool,
    /// The tree as the server was last told of it.
    announced: Tree,
    open: BTreeMap<Utf8PathBuf, Document>,
}

struct Document {
    version: i32,
    text: String,
    /// The hash of the file that the text was read from.
    hash: Option<Hash>,
}

impl Session {
    pub async fn start(target: Target<'_>, checker: &SelectedTool) -> Result<Self, ServerError> {
        let home = checker.home(target);
        let line = target.expand_line(&checker.tool.command, None);
        let transport = Transport::start(&target.command_line(&line).dir(&home))?;
        let folders = json!([{"uri": uri(&home), "name": home.file_name().unwrap_or("root")}]);
        let settings = target.expand_value(&checker.tool.settings);
        let mut client =
            Client::new(transport, settings, folders.clone(), target.tool_settings.silence());
        let hello = json!({
            "processId": std::process::id(),
            "clientInfo": {"name": "moai-loop"},
            "rootUri": uri(&home),
            "workspaceFolders": folders,
            "initializationOptions": target.expand_value(&checker.tool.options),
            "capabilities": capabilities(),
        });
        let answer = client.request("initialize", hello).await?;
        let encoding = match answer["capabilities"]["positionEncoding"].as_str() {
            Some("utf-8") => Encoding::Utf8,
            Some("utf-32") => Encoding::Utf32,
            _ => Encoding::Utf16,
        };
        client.notifications.offers_pull |= !answer["capabilities"]["diagnosticProvider"].is_null();
        client.notify("initialized", json!({}));
        if checker.tool.waits_for_settings {
            client.notify("workspace/didChangeConfiguration", json!({"settings": {}}));
        }
        Ok(Self {
            client,
            checker: checker.clone(),
            encoding,
            is_reusable: true,
            announced: target.tree.clone(),
            open: BTreeMap::new(),
        })
    }

    /// Everything that the server finds in `files`. With `is_one_error_enough`, an answer that has an
    /// error may lack other findings.
    pub async fn diagnose(
        &mut self,
        target: Target<'_>,
        files: &BTreeSet<Utf8PathBuf>,
        is_one_error_enough: bool,
    ) -> Result<Diagnostics, ServerError> {
        self.catch_up(target, files)?;
        let reports = if is_one_error_enough {
            self.collect_until_error(files).await
        } else {
            self.collect(files).await
        };
        self.check_configuration()?;
        let (reports, evidence) = reports?;
        let mut findings = Vec::new();
        for (path, diagnostics) in files.iter().zip(reports) {
            let source = convert::Source::new(
                &self.checker.name,
                path,
                &self.open[path].text,
                self.encoding,
            );
            findings.extend(diagnostics.iter().filter_map(|diagnostic| source.finding(diagnostic)));
        }
        Ok(Diagnostics {
            has_stopped_early: false,
            findings,
            checked: files.clone(),
            evidence: Some(evidence.into()),
            notes: Vec::new(),
        })
    }

    /// Tells the server what has changed on disk, and then opens `files`. In the other order,
    /// pyright would ignore new text for a file that it has read as an import. A file that is not
    /// open would be reported as clean.
    fn catch_up(
        &mut self,
        target: Target,
        files: &BTreeSet<Utf8PathBuf>,
    ) -> Result<(), ServerError> {
        self.client.silence = target.tool_settings.silence();
        let changes = target.tree.changes_since(&self.announced).map(|(path, _, change)| {
            let kind = match change {
                Change::Added => FileChangeType::CREATED,
                Change::Modified => FileChangeType::CHANGED,
                Change::Removed => FileChangeType::DELETED,
            };
            json!({"uri": self.uri(path), "type": kind})
        });
        // ty overlooks the files of a new folder unless it hears of the folder.
        let folders = new_folders(target.tree, &self.announced).into_iter();
        let folders =
            folders.map(|dir| json!({"uri": self.uri(dir), "type": FileChangeType::CREATED}));
        let changes: Vec<Value> = folders.chain(changes).collect();
        if !changes.is_empty() {
            self.client.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
            self.announced = target.tree.clone();
        }
        let is_gone = |path: &Utf8PathBuf| !target.tree.files.contains_key(path);
        for path in self.open.keys().filter(|path| is_gone(path)).cloned().collect::<Vec<_>>() {
            self.open.remove(&path);
            self.client.notify("textDocument/didClose", self.identify(&path));
        }
        for path in self.open.keys().chain(files).cloned().collect::<BTreeSet<_>>() {
            let listed = target.tree.files.get(&path).map(|entry| entry.hash);
            if self.open.get(&path).is_none_or(|document| document.hash != listed) {
                let bytes = read(&target.tree.root, &path)?;
                self.show(&path, &text::decode(&bytes));
                self.open.entry(path).and_modify(|document| document.hash = Some(Hash::of(bytes)));
            }
        }
        Ok(())
    }

    /// Has the server see `text` as the file's content.
    pub fn show(&mut self, path: &Utf8Path, text: &str) {
        let uri = self.uri(path);
        match self.open.get_mut(path) {
            Some(document) if document.text == text => {}
            Some(document) => {
                *document =
                    Document { version: document.version + 1, text: text.to_owned(), hash: None };
                let id = json!({"uri": uri, "version": document.version});
                self.client.notify(
                    "textDocument/didChange",
                    json!({"textDocument": id, "contentChanges": [{"text": text}]}),
                );
            }
            None => {
                self.open.insert(
                    path.to_owned(),
                    Document { version: 1, text: text.to_owned(), hash: None },
                );
                let built_in =
                    LanguageSpec::of(path).and_then(|language| language.protocol_id(path));
                let language = self.checker.tool.language_id(path).or(built_in);
                let item = json!({"uri": uri, "languageId": language, "version": 1, "text": text});
                self.client.notify("textDocument/didOpen", json!({"textDocument": item}));
            }
        }
    }

    /// A server with a broken configuration goes on with its defaults, and only mentions it.
    fn check_configuration(&self) -> Result<(), ServerError> {
        let notifications = &self.client.notifications;
        let tool = &self.checker.tool;
        let mut complaints = notifications.shown.clone();
        if tool.log_errors {
            complaints.extend(notifications.logged.iter().cloned());
        }
        complaints.retain(|text| !tool.harmless.iter().any(|harmless| text.contains(harmless)));
        if complaints.is_empty() {
            return Ok(());
        }
        if !notifications.shown.is_empty() {
            let printed = self.client.printed();
            complaints.extend(
                printed
                    .lines()
                    .skip_while(|line| !line.contains("ERROR"))
                    .take(8)
                    .map(str::to_owned),
            );
        }
        Err(ServerError::Configuration(complaints.join("\n")))
    }

    pub fn uri(&self, path: &Utf8Path) -> Option<Url> {
        uri(&self.absolute(path))
    }

    pub fn absolute(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.announced.root.join(path)
    }

    pub fn version(&self, path: &Utf8Path) -> i32 {
        self.open.get(path).map_or(0, |document| document.version)
    }

    pub fn identify(&self, path: &Utf8Path) -> Value {
        json!({"textDocument": {"uri": self.uri(path)}})
    }
}

fn uri(path: &Utf8Path) -> Option<Url> {
    Url::from_file_path(path).ok()
}

fn new_folders<'a>(tree: &'a Tree, earlier: &'a Tree) -> BTreeSet<&'a Utf8Path> {
    let added = tree.changes_since(earlier).filter(|(.., change)| *change == Change::Added);
    let dirs = added.flat_map(|(path, ..)| path.ancestors().skip(1));
    dirs.filter(|dir| earlier.under(dir).next().is_none()).collect()
}

fn read(root: &Utf8Path, path: &Utf8Path) -> Result<Vec<u8>, Unavailable> {
    Ok(crate::sys::fs::read(&root.join(path))?)
}

fn capabilities() -> Value {
    let kinds = ["quickfix", "source", "source.organizeImports"];
    json!({
        "general": {"positionEncodings": ["utf-8", "utf-16"]},
        "window": {"workDoneProgress": true},
        "experimental": {"serverStatusNotification": true},
        "workspace": {
            "configuration": true,
            "workspaceFolders": true,
            "didChangeWatchedFiles": {"dynamicRegistration": true},
            "workspaceEdit": {"documentChanges": true},
        },
        "textDocument": {
            "diagnostic": {"dynamicRegistration": true},
            "inlayHint": {},
            "publishDiagnostics": {"versionSupport": true, "dataSupport": true, "tagSupport": {"valueSet": [1, 2]}},
            "codeAction": {
                "codeActionLiteralSupport": {"codeActionKind": {"valueSet": kinds}},
                "dataSupport": true,
                "resolveSupport": {"properties": ["edit"]},
            },
        },
    })
}

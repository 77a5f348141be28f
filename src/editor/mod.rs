//! A language server for the person's editor. The protocol's handlers only pass things on, since
//! the engine lives on one thread.

mod convert;
mod publisher;

use std::collections::HashMap;
use std::sync::Mutex;

use camino::Utf8PathBuf;
use tokio::sync::{mpsc, oneshot};
use tower::ServiceExt;
use tower_lsp::jsonrpc::{Request, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{LanguageServer, LspService, Server};

use crate::fix::Draft;
use crate::project::Context;

enum Call {
    /// The editor has started, in this folder if it has one.
    Open(Option<Utf8PathBuf>),
    Saved,
}

type FixRequest = (Utf8PathBuf, oneshot::Sender<Option<Draft>>);

struct Editor {
    calls: mpsc::UnboundedSender<Call>,
    fixes: mpsc::UnboundedSender<FixRequest>,
    folder: Mutex<Option<Utf8PathBuf>>,
    /// What each open buffer holds, saved or not.
    buffers: Mutex<HashMap<Url, String>>,
}

/// When the server measures by itself. It always shows what a loop has measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Measuring {
    OnSave,
    Never,
}

/// Serves standard input and output until the editor leaves.
pub async fn serve(start: Context, measuring: Measuring) {
    let (calls, called) = mpsc::unbounded_channel();
    let (fixes, asked) = mpsc::unbounded_channel();
    let mut handle = None;
    let (service, socket) = LspService::new(|client| {
        handle = Some(client);
        Editor { calls, fixes, folder: Mutex::default(), buffers: Mutex::default() }
    });
    let Some(client) = handle else { return };
    // tower-lsp would wait for more input after `exit`.
    let (exit, mut exited) = mpsc::unbounded_channel();
    let service = service.map_request(move |request: Request| {
        if request.method() == "exit" {
            _ = exit.send(());
        }
        request
    });
    tokio::select! {
        _ = exited.recv() => {}
        () = Server::new(tokio::io::stdin(), tokio::io::stdout(), socket).serve(service) => {}
        () = publisher::publish(client, start, measuring, called, asked) => {}
    }
}

impl Editor {
    fn buffers(&self) -> std::sync::MutexGuard<'_, HashMap<Url, String>> {
        self.buffers.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Editor {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let folders = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
        if let Ok(mut folder) = self.folder.lock() {
            *folder = folders.chain(params.root_uri).find_map(|uri| convert::path(&uri));
        }
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::FULL),
            save: Some(true.into()),
            ..Default::default()
        };
        let capabilities = ServerCapabilities {
            text_document_sync: Some(sync.into()),
            code_action_provider: Some(true.into()),
            ..Default::default()
        };
        let info = ServerInfo {
            name: "moai-loop".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
        };
        Ok(InitializeResult { capabilities, server_info: Some(info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        _ = self.calls.send(Call::Open(self.folder.lock().ok().and_then(|folder| folder.clone())));
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.buffers().insert(params.text_document.uri, params.text_document.text);
    }

    async fn did_change(&self, mut params: DidChangeTextDocumentParams) {
        self.buffers().extend(
            params.content_changes.pop().map(|change| (params.text_document.uri, change.text)),
        );
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.buffers().remove(&params.text_document.uri);
    }

    async fn did_save(&self, _: DidSaveTextDocumentParams) {
        _ = self.calls.send(Call::Saved);
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let uri = params.text_document.uri;
        let (answer, answered) = oneshot::channel();
        let Some((kind, path)) = convert::wanted_kind(params.context.only).zip(convert::path(&uri))
        else {
            return Ok(None);
        };
        _ = self.fixes.send((path, answer));
        let draft = answered.await.ok().flatten();
        let action = draft
            .and_then(|draft| convert::action(&draft, self.buffers().get(&uri), uri.clone(), kind));
        Ok(action.map(|action| vec![action.into()]))
    }
}

//! The front end for agents that have no hooks: an MCP server on standard input and output.

mod answer;
mod calls;
mod session;
mod tools;

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::{Mutex, mpsc};

use self::answer::Answer;
use self::tools::Call;
use crate::daemon::{DaemonMeasurer, Start};
use crate::model::{Error, Progress};
use crate::project::{self, Context};
use crate::sys::secrets;

const INSTRUCTIONS: &str = "moai-loop measures this project with its real checkers and tests. Call \
    `start_loop` before you change anything, mend what it lists, and call `next_round` until it says \
    COMPLETE. Never say that the work is done before then. Do not weaken a test, silence a checker \
    or lower a gate.";

/// Some clients give up on a call that shows no progress for a while.
const HEARTBEAT: Duration = Duration::from_secs(10);

struct Server {
    start: Context,
    measurer: DaemonMeasurer,
    /// Calls that measure take turns, since they share servers and the loop.
    measuring: Mutex<()>,
}

/// Serves until the client closes standard input.
pub async fn serve(start: Context) -> Result<(), Error> {
    let cx = project::find(&start).await;
    // A project that cannot be read gets its error from the first call.
    if !cx.inherited().is_sandboxed && cx.screen().await.is_ok() {
        _ = session::note_start(&cx).await;
    }
    let server = Server {
        start,
        measurer: DaemonMeasurer::new(Start::IfNeeded),
        measuring: Mutex::default(),
    };
    let serving = async {
        let service = server.serve(rmcp::transport::stdio()).await.map_err(|error| {
            Error::usage(
                format!("no MCP client began a session ({error})"),
                "This command is for a client to start; `moai-loop install mcp` registers it",
            )
        })?;
        _ = service.waiting().await;
        Ok(())
    };
    tokio::task::LocalSet::new().run_until(serving).await
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("moai-loop", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if tools::all().iter().all(|tool| tool.name != request.name) {
            return Err(ErrorData::invalid_params(
                format!("there is no tool `{}`", request.name),
                None,
            ));
        }
        let (sender, events) = mpsc::unbounded_channel();
        let start = self.start.with_progress(move |event| _ = sender.send(event));
        // Dropping the work ends its processes, and takes back any fix that is not proven.
        let answer = tokio::select! {
            answer = Box::pin(self.answer(&start, request)) => answer,
            () = report_progress(&context, events) => unreachable!("`start` keeps the channel open"),
            () = context.ct.cancelled() => Err(Error::usage("the call was cancelled", "Call it again")),
        };
        Ok(answer.unwrap_or_else(|error| Answer::of_error(&error)).into_result().into())
    }
}

impl Server {
    async fn answer(
        &self,
        start: &Context,
        request: CallToolRequestParams,
    ) -> Result<Answer, Error> {
        let call = Call::read(&request.name, request.arguments.unwrap_or_default())?;
        let _turn =
            if matches!(call, Call::Status(_)) { None } else { Some(self.measuring.lock().await) };
        let mut cx = project::find(start).await;
        cx.is_agent_shell = true;
        if !cx.inherited().is_sandboxed {
            cx.screen().await?;
        }
        calls::answer(&cx, &self.measurer, call).await
    }
}

async fn report_progress(
    context: &RequestContext<RoleServer>,
    mut events: mpsc::UnboundedReceiver<Progress>,
) {
    let mut steps = 0.0;
    loop {
        let message = match tokio::time::timeout(HEARTBEAT, events.recv()).await {
            Ok(Some(Progress::Started { task })) => task,
            Ok(Some(Progress::Finished { task, result })) => format!("{task}: {result}"),
            Ok(Some(Progress::Note(note))) => note,
            Ok(Some(Progress::Updated { .. } | Progress::AgentLine(_))) => continue,
            Ok(None) => return,
            Err(_) => "Still measuring.".to_owned(),
        };
        if let Some(token) = context.meta.get_progress_token() {
            steps += 1.0;
            let progress = ProgressNotificationParam::new(token, steps)
                .with_message(secrets::known().mask(&message));
            _ = context.peer.notify_progress(progress).await;
        }
    }
}

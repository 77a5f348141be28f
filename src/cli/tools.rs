//! `tools`: an agent's own tasks and memories.

use serde::Serialize;

use super::console::Console;
use crate::args::tools::{
    InteractCommand, MemoryCommand, MemoryFilter, NewTask, TaskCommand, ToolsCommand,
};
use crate::formats::agent_memories::{self, Memory};
use crate::formats::agent_tasks::{AgentTask, Status};
use crate::model::{Error, Exit, Hash};
use crate::project::Context;
use crate::render::Audience;
use crate::store::agent_notes;
use crate::sys::{self, secrets};

pub fn tools(cx: &Context, console: &Console, command: ToolsCommand) -> Result<Exit, Error> {
    match command {
        ToolsCommand::Task(command) => task(cx, console, command)?,
        ToolsCommand::Memory(command) => memory(cx, console, command)?,
        // The driver shows each command that its agent runs, with this text in it.
        ToolsCommand::Interact(InteractCommand::Progress { text }) => {
            console.note(&format!("Progress: {}", secrets::known().mask(&text)))
        }
    }
    Ok(Exit::Complete)
}

/// `PREFIX-SECONDS-4HEX`.
pub fn new_id(prefix: &str) -> String {
    let now = sys::now();
    let salt = Hash::of(format!("{now:?} {}", std::process::id())).to_string();
    format!("{prefix}-{}-{salt:.4}", now.as_second())
}

fn task(cx: &Context, console: &Console, command: TaskCommand) -> Result<(), Error> {
    let loop_id = cx.inherited().loop_id;
    let set_status = |id: String, status| {
        agent_notes::change_tasks(&cx.root, |tasks| {
            let task =
                tasks.iter_mut().find(|task| task.id == id).ok_or_else(|| unknown("task", &id))?;
            task.set_status(status, sys::now());
            Ok(task.clone())
        })
    };
    let list = |is_wanted: &dyn Fn(&AgentTask, &[AgentTask]) -> bool| {
        let all = agent_notes::tasks(&cx.root)?;
        let mut wanted: Vec<&AgentTask> = all.iter().filter(|task| is_wanted(task, &all)).collect();
        wanted.sort_by_key(|task| task.priority);
        show(console, &wanted, wanted.iter().map(|task| (&task.id, describe_task(task))));
        Ok(())
    };
    let is_own = |task: &AgentTask| loop_id.is_none() || task.loop_id == loop_id;
    let task = match command {
        TaskCommand::List { status: Some(status), all } => {
            return list(&|task, _| task.status == status && (all || is_own(task)));
        }
        TaskCommand::List { all, .. } => {
            return list(&|task, _| all || (task.is_unfinished() && is_own(task)));
        }
        TaskCommand::Ready => return list(&|task, all| task.is_ready(all) && is_own(task)),
        TaskCommand::Add(new) => add_task(cx, new, None)?,
        TaskCommand::Ensure { task, key } => add_task(cx, task, Some(key))?,
        TaskCommand::Start { id } => set_status(id, Status::InProgress)?,
        TaskCommand::Close { id } => set_status(id, Status::Closed)?,
        TaskCommand::Reopen { id } => set_status(id, Status::Open)?,
        TaskCommand::Fail { id } => set_status(id, Status::Failed)?,
        TaskCommand::Show { id } => {
            let found = agent_notes::tasks(&cx.root)?.into_iter().find(|task| task.id == id);
            found.ok_or_else(|| unknown("task", &id))?
        }
    };
    let description = task.description.as_ref().map(|text| format!("{text}\n")).unwrap_or_default();
    show(console, &task, [(&task.id, describe_task(&task) + &description)]);
    Ok(())
}

/// A task that this loop has under the same key is brought up to date, and keeps its id and status.
fn add_task(cx: &Context, new: NewTask, key: Option<String>) -> Result<AgentTask, Error> {
    let loop_id = cx.inherited().loop_id;
    agent_notes::change_tasks(&cx.root, |tasks| {
        if let Some(id) = new.blocked_by.iter().find(|id| tasks.iter().all(|task| task.id != **id))
        {
            return Err(unknown("task", id));
        }
        let is_same =
            |task: &AgentTask| key.is_some() && task.key == key && task.loop_id == loop_id;
        let index = tasks.iter().position(is_same).unwrap_or(tasks.len());
        if index == tasks.len() {
            tasks.push(AgentTask {
                id: new_id("task"),
                key,
                loop_id,
                created: sys::now(),
                ..AgentTask::default()
            });
        }
        let task = &mut tasks[index];
        task.title = secrets::known().mask(&new.title);
        task.priority = new.priority;
        task.description =
            new.description.map(|text| secrets::known().mask(&text)).or(task.description.take());
        if !new.blocked_by.is_empty() {
            task.blocked_by = new.blocked_by;
        }
        Ok(task.clone())
    })
}

fn describe_task(task: &AgentTask) -> String {
    let mut line = format!("{}  {}  P{}  {}", task.id, task.status, task.priority, task.title);
    if let Some(key) = &task.key {
        line += &format!("  (key {key})");
    }
    if !task.blocked_by.is_empty() {
        line += &format!("  (after {})", task.blocked_by.join(", "));
    }
    line + "\n"
}

fn memory(cx: &Context, console: &Console, command: MemoryCommand) -> Result<(), Error> {
    let matching = |filter: MemoryFilter| -> Result<Vec<Memory>, Error> {
        let mut memories = agent_notes::memories(&cx.root)?;
        memories.retain(|memory| filter.kinds.is_empty() || filter.kinds.contains(&memory.kind));
        memories.retain(|memory| {
            filter.tags.is_empty() || filter.tags.iter().any(|tag| memory.tags.contains(tag))
        });
        Ok(memories)
    };
    let find = |memories: Vec<Memory>, id: &str| {
        memories.into_iter().find(|memory| memory.id == id).ok_or_else(|| unknown("memory", id))
    };
    let list = |memories: Vec<Memory>| {
        show(console, &memories, memories.iter().map(|memory| (&memory.id, memory.to_markdown())));
        Ok(())
    };
    let memory = match command {
        MemoryCommand::List(filter) => return list(matching(filter)?),
        MemoryCommand::Search { text, filter } => {
            let wanted = text.unwrap_or_default().to_lowercase();
            let mut memories = matching(filter)?;
            memories.retain(|memory| memory.to_markdown().to_lowercase().contains(&wanted));
            return list(memories);
        }
        MemoryCommand::Prime { budget: 0, filter } => return list(matching(filter)?),
        MemoryCommand::Prime { budget, filter } => {
            return list(agent_memories::newest_within(matching(filter)?, budget));
        }
        MemoryCommand::Show { id } => find(agent_notes::memories(&cx.root)?, &id)?,
        MemoryCommand::Add { text, kind, tags } => {
            let content = secrets::known().mask(&text);
            let created = sys::now().strftime("%F").to_string();
            let memory = Memory { id: new_id("mem"), kind, content, tags, created, span: 0..0 };
            agent_notes::change_memories(&cx.root, |file| {
                agent_memories::add(file, &memory);
                Ok(memory)
            })?
        }
        MemoryCommand::Delete { id } => agent_notes::change_memories(&cx.root, |file| {
            let memory = find(agent_memories::read(file), &id)?;
            file.replace_range(memory.span.clone(), "");
            Ok(memory)
        })?,
    };
    show(console, &memory, [(&memory.id, memory.to_markdown())]);
    Ok(())
}

fn unknown(kind: &str, id: &str) -> Error {
    Error::not_found(
        format!("there is no {kind} {id}"),
        format!("`ralph tools {kind} list` shows the ids"),
    )
}

/// `entries` has the id and the text of each thing that `value` holds.
fn show<'a>(
    console: &Console,
    value: &impl Serialize,
    entries: impl IntoIterator<Item = (&'a String, String)>,
) {
    let text_of = |(id, text)| if console.is_quiet() { format!("{id}\n") } else { text };
    let text: String = entries.into_iter().map(text_of).collect();
    console.report(Audience::Agent, |_| text.clone(), || serde_json::json!(value));
}

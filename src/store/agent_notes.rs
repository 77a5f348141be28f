//! The files of `ralph tools`: an agent's own tasks and its memories.

use camino::Utf8Path;

use crate::formats::agent_memories::{self, Memory};
use crate::formats::agent_tasks::{self, AgentTask};
use crate::model::Error;
use crate::sys::fs;

const TASKS: &str = ".ralph/agent/tasks.jsonl";
const MEMORIES: &str = ".ralph/agent/memories.md";

pub fn tasks(root: &Utf8Path) -> Result<Vec<AgentTask>, Error> {
    parse_tasks(&read(root, TASKS)?)
}

pub fn memories(root: &Utf8Path) -> Result<Vec<Memory>, Error> {
    Ok(agent_memories::read(&read(root, MEMORIES)?))
}

pub fn change_tasks<T>(
    root: &Utf8Path,
    work: impl FnOnce(&mut Vec<AgentTask>) -> Result<T, Error>,
) -> Result<T, Error> {
    change(root, TASKS, |text| {
        let mut tasks = parse_tasks(text)?;
        let result = work(&mut tasks)?;
        *text = agent_tasks::write(&tasks);
        Ok(result)
    })
}

pub fn change_memories<T>(
    root: &Utf8Path,
    work: impl FnOnce(&mut String) -> Result<T, Error>,
) -> Result<T, Error> {
    change(root, MEMORIES, work)
}

fn parse_tasks(text: &str) -> Result<Vec<AgentTask>, Error> {
    agent_tasks::read(text).map_err(|why| {
        Error::configuration(format!("{TASKS}: {why}"), "Mend that line, or remove it")
    })
}

fn read(root: &Utf8Path, path: &str) -> Result<String, Error> {
    Ok(fs::if_present(fs::read_text(&root.join(path)))?.unwrap_or_default())
}

/// Several agents may be at work, so they take turns by a lock on the folder itself.
fn change<T>(
    root: &Utf8Path,
    path: &str,
    work: impl FnOnce(&mut String) -> Result<T, Error>,
) -> Result<T, Error> {
    let file = root.join(path);
    fs_err::create_dir_all(file.with_file_name(""))?;
    let folder = std::fs::File::open(file.with_file_name(""))?;
    folder.lock()?;
    let mut text = read(root, path)?;
    let result = work(&mut text)?;
    fs::write_atomic(&file, text.as_bytes())?;
    Ok(result)
}

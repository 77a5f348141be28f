//! `plan`, and the commands with which a person speaks to a loop: `answer`, `steer` and `retry`.

use camino::Utf8Path;
use serde_json::json;

use super::console::Console;
use crate::args::{PlanArgs, WhichLoop};
use crate::loops::LoopState;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::runtime::LoopManager;
use crate::sys::{self, secrets};
use crate::{app, text};

pub async fn plan(
    cx: &Context,
    console: &Console,
    args: PlanArgs,
    dir: &Utf8Path,
) -> Result<Exit, Error> {
    let goal = required(&args.goal, "plan \"the goal\"")?;
    let file = args.plan.map(|file| dir.join(file));
    let plan = app::write_plan(cx, &goal, file, args.agent.options(cx).await?).await?;
    console.report(
        Audience::File,
        |audience| render::new_plan(&plan, audience),
        || json!({"schema": 1, "plan": render::json::plan(&plan)}),
    );
    Ok(Exit::Complete)
}

pub fn answer(
    cx: &Context,
    console: &Console,
    which: &WhichLoop,
    reply: &str,
    task: Option<&str>,
) -> Result<Exit, Error> {
    let reply = required(reply, "answer \"your reply\"")?;
    tell(cx, console, which, "`answer`", |state| {
        Ok(format!("Answered \"{}\".", text::clip(&state.answer(&reply, task, sys::now())?, 200)))
    })
}

pub fn steer(
    cx: &Context,
    console: &Console,
    which: &WhichLoop,
    guidance: &str,
) -> Result<Exit, Error> {
    let guidance = required(guidance, "steer \"your guidance\"")?;
    tell(cx, console, which, "`steer`", |state| {
        if state.ending().is_some() {
            let remedy = "`moai-loop retry` opens a plan's parked tasks, and `moai-loop run` starts another loop";
            return Err(Error::usage(format!("loop {} has ended", state.id), remedy));
        }
        state.progress.mailbox.unsent.push(guidance);
        Ok("The agent gets that with its next turn.".into())
    })
}

pub fn retry(
    cx: &Context,
    console: &Console,
    which: &WhichLoop,
    task: Option<&str>,
) -> Result<Exit, Error> {
    tell(cx, console, which, "`retry`", |state| {
        let titles = state.retry(task, sys::now())?;
        Ok(text::sentence(&format!("Open again: {}", text::list(titles, 5))))
    })
}

fn required(words: &str, example: &str) -> Result<String, Error> {
    if words.trim().is_empty() {
        return Err(Error::usage("no text was given", format!("Run: moai-loop {example}")));
    }
    Ok(secrets::known().mask(words.trim()))
}

/// Changes the latest loop on a person's word, and reports the sentence that `change` returns.
fn tell(
    cx: &Context,
    console: &Console,
    which: &WhichLoop,
    command: &str,
    change: impl FnOnce(&mut LoopState) -> Result<String, Error>,
) -> Result<Exit, Error> {
    if cx.inherited().is_agent {
        return Err(Error::for_people(command));
    }
    let id = which.loop_id.as_deref();
    let told = LoopManager::with_existing(cx, id, |manager| {
        let Some(mut state) = manager.latest(id)?.filter(LoopState::can_go_on) else {
            return Ok(None);
        };
        let sentence = change(&mut state)?;
        if manager.store.get(&state.id).is_some() {
            manager.store.save(&state)?;
        } else {
            manager.store.reopen(&state)?;
        }
        Ok(Some((state, sentence)))
    })?;
    let Some((state, mut sentence)) = told.flatten() else {
        return Err(Error::not_found(
            "no loop is waiting for that",
            "`moai-loop status --all` lists the loops",
        ));
    };
    if state.driver().is_some() && !state.is_driven() {
        sentence += " `moai-loop resume` starts the agent again.";
    }
    console.report(
        Audience::File,
        |_| format!("{sentence}\n"),
        || json!({"schema": 1, "loop": render::json::summary(&state), "message": sentence}),
    );
    Ok(Exit::Complete)
}

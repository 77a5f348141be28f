//! Decides whether a command of a project's script can be run without changing anything.

use super::invocation::Runnable;
use super::program::{Recognised, recognise};
use super::script::{Script, is_test_name};
use crate::config::catalog::Purpose;
use crate::syntax::shell;
use crate::text::regex;

/// `is_in_ci` is set for a step of a CI job, which may rely on any step before it.
pub fn of(command: &Recognised, script: &Script, is_in_ci: bool) -> Runnable {
    if let Some(spec) = command.spec {
        let writes = spec.writes || command.args.iter().any(|word| spec.writes_with.contains(word));
        let only_checks = matches!(spec.purpose, Purpose::Checks | Purpose::Formats);
        return if only_checks && !writes { Runnable::Alone } else { Runnable::No };
    }
    // Nothing is known about the program, so the script's name and words have to vouch for it.
    let may_write = regex!(
        r"(?x) [$`<>]
        | (^ | [\s:] | --) ( build | bundle | compile | install | sync | download | format | fmt | fix | write
            | generate | update | pack | publish | audit | mkdir | cp | mv | rm | tee | touch ) ( [\s:=] | $ )"
    );
    let is_local_check = regex!("(?i)lint|check|verify|validate").is_match(&script.name)
        && !is_test_name(&script.name)
        && !is_in_ci
        && script.file_filter.is_none();
    let has_output =
        command.args.iter().any(|word| regex!("^(-[wio]$|--out|--in-place)").is_match(word));
    let is_formatter =
        regex!("fmt|format").is_match(&command.start[0]) && !command.start[0].contains("check");
    if !is_local_check || has_output || is_formatter || may_write.is_match(&script.text) {
        return Runnable::No;
    }
    let is_plain_chain = !regex!(r"[|!]|\b(if|for|while|case)\b").is_match(&script.text);
    if is_plain_chain {
        let is_inline_code =
            command.is_for_python && !regex!(r"^[\w./-]+$").is_match(&command.start[0]);
        return if is_inline_code { Runnable::No } else { Runnable::Alone };
    }
    if shell::commands(&script.text).iter().all(|command| is_harmless(&command.words)) {
        return Runnable::InScript(script.text.clone());
    }
    Runnable::No
}

/// A wrapper such as `npx` or `uv run` may install what it runs.
fn is_harmless(words: &[String]) -> bool {
    let Some(command) = recognise(words) else { return true };
    let is_wrapped = command.start[0] != words[0] && !words[0].starts_with("python");
    !is_wrapped && command.spec.is_none_or(|spec| spec.purpose == Purpose::Helps && !spec.writes)
}

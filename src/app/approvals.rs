//! An approval as a signed file in the project. A reviewer sees it in the pull request, and `check`
//! accepts it there if the base branch lists its key under `ralph.approvers`.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::{Error, ErrorKind, Finding, Hash, Tree};
use crate::project::Context;
use crate::store::Objects;
use crate::sys::fs::{self, Scratch};
use crate::text;

const FOLDER: &str = ".moai-approvals";
/// Keeps a signature that was made for another purpose from counting here.
const NAMESPACE: &str = "moai-loop";
const SIGNATURE_START: &str = "-----BEGIN SSH SIGNATURE-----";

/// Signs the findings, if the project lists approvers. Returns what to tell the person.
pub async fn write(
    cx: &Context,
    findings: &[Finding],
    approvers: &[String],
    key: Option<Utf8PathBuf>,
) -> Result<Option<String>, Error> {
    if findings.is_empty() || (approvers.is_empty() && key.is_none()) {
        return Ok(None);
    }
    let Some(key) = key.or_else(|| own_key(cx, approvers)) else {
        let notice = "CI will not know of this approval: `ralph.approvers` lists no key in ~/.ssh.";
        return Ok(Some(notice.into()));
    };
    let statement = statement(findings);
    let signed = format!("{statement}{}", sign(cx, &statement, &key).await?);
    if verified_statement(cx, &signed, approvers).await.is_none() {
        return Err(Error::new(
            ErrorKind::NotPermitted,
            format!(
                "`ralph.approvers` does not list the public key of {key}, so nothing was approved"
            ),
            "Add it there, or name another key with --key",
        ));
    }
    let path = format!("{FOLDER}/{:.12}.txt", Hash::of(&statement).to_string());
    fs::write_atomic(&cx.root.join(&path), signed.as_bytes())?;
    Ok(Some(format!("The signed approval is in {path}. Commit it with the work, for CI.")))
}

/// The approval keys of the findings that an approver has signed since `base`. An approval that the
/// base has already was for another change.
pub async fn read(
    cx: &Context,
    objects: &Objects,
    base: &Tree,
    current: &Tree,
    approvers: &[String],
) -> BTreeSet<Hash> {
    let folder = Utf8Path::new(FOLDER);
    let mut used = BTreeSet::new();
    for (path, _) in base.under(folder) {
        used.extend(keys_in(&text::decode(&objects.content(base, path).unwrap_or_default())));
    }
    let mut keys = BTreeSet::new();
    for (path, _) in current.under(folder) {
        // git may have changed the line endings.
        let signed = fs::read_text(&cx.root.join(path)).unwrap_or_default().replace("\r\n", "\n");
        if keys_in(&signed).is_subset(&used) {
            continue;
        }
        match verified_statement(cx, &signed, approvers).await {
            Some(statement) => keys.extend(&keys_in(statement) - &used),
            None => cx.note(format!(
                "{path} does not count: no key in the base's `ralph.approvers` signed it as it is."
            )),
        }
    }
    keys
}

fn keys_in(statement: &str) -> BTreeSet<Hash> {
    let keys = statement.lines().filter_map(|line| line.strip_prefix("Finding "));
    keys.filter_map(|key| Hash::try_from(key.to_owned()).ok()).collect()
}

/// What comes from the project is indented, so that it cannot pass for a finding's key.
fn statement(findings: &[Finding]) -> String {
    let mut statement =
        "The signer has reviewed these changes to tests or gates, and accepts them.\n\n".to_owned();
    for finding in findings {
        statement += &format!("Finding {}\n", finding.approval_key());
        let place = finding.place().map(|place| place + " - ").unwrap_or_default();
        let output = finding.output.as_deref().unwrap_or_default();
        for line in text::plain(&format!("{place}{}\n{output}", finding.headline())).lines() {
            statement += format!("    {line}").trim_end();
            statement.push('\n');
        }
        statement.push('\n');
    }
    statement
}

/// Where only the public half is on the disk, ssh-keygen asks the SSH agent to sign.
fn own_key(cx: &Context, approvers: &[String]) -> Option<Utf8PathBuf> {
    let is_listed = |file: &Utf8PathBuf| {
        let public_key = fs::read_text(file).unwrap_or_default();
        let material = public_key.split_whitespace().nth(1);
        material.is_some_and(|material| approvers.iter().any(|listed| listed.contains(material)))
    };
    let files = fs::children(&cx.env.path("HOME")?.join(".ssh"));
    let public =
        files.into_iter().filter(|file| file.extension() == Some("pub")).find(is_listed)?;
    let private = public.with_extension("");
    Some(if private.exists() { private } else { public })
}

async fn sign(cx: &Context, statement: &str, key: &Utf8Path) -> Result<String, Error> {
    let scratch = Scratch::new()?;
    let file = scratch.join("statement");
    fs_err::write(&file, statement)?;
    let arguments = ["-Y", "sign", "-n", NAMESPACE, "-f", key.as_str(), file.as_str()];
    let why = match cx.command("ssh-keygen").args(arguments).as_if_typed().run().await {
        Ok(output) if output.success() => return Ok(fs::read_text(&file.with_extension("sig"))?),
        Ok(output) => text::excerpt(&output.printed()),
        Err(error) => error.to_string(),
    };
    Err(Error::new(
        ErrorKind::NotPermitted,
        format!("{key} could not sign, so nothing was approved: {why}"),
        "Run `moai-loop approve` in a terminal, with OpenSSH 8.1 or later",
    ))
}

/// The part of the file that is signed, if an approver signed it.
async fn verified_statement<'a>(
    cx: &Context,
    signed: &'a str,
    approvers: &[String],
) -> Option<&'a str> {
    let (statement, signature) = signed.split_at(signed.rfind(SIGNATURE_START)?);
    let scratch = Scratch::new().ok()?;
    let signers: String =
        approvers.iter().map(|key| format!("approver {}\n", key.trim())).collect();
    fs_err::write(scratch.join("signers"), signers).ok()?;
    fs_err::write(scratch.join("signature"), signature).ok()?;
    let command = cx
        .command("ssh-keygen")
        .args([
            "-Y",
            "verify",
            "-n",
            NAMESPACE,
            "-I",
            "approver",
            "-f",
            "signers",
            "-s",
            "signature",
        ])
        .dir(&scratch)
        .input(statement);
    match command.run().await {
        Ok(output) => output.success().then_some(statement),
        Err(error) => {
            cx.note(format!("Approvals cannot be verified: {error}. Install OpenSSH's client."));
            None
        }
    }
}

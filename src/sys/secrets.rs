//! The secrets that this process knows of: those among its variables, and those in the `.env` files
//! of the projects that it has opened. The set only grows, since masking too much does no harm.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use camino::Utf8Path;

use super::env::Env;
use super::fs;
use crate::text::{self, Secrets, regex};

struct Known {
    variables: BTreeSet<(String, String)>,
    secrets: Arc<Secrets>,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(|| {
    let env = Env::of_process();
    let variables = env.texts().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    Mutex::new(Known { variables, secrets: Arc::new(env.secrets()) })
});

pub fn known() -> Arc<Secrets> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner).secrets.clone()
}

/// Takes secrets and terminal escapes out of text that came from a tool or an agent.
pub fn redact(text: &mut String) {
    *text = known().mask(&text::plain(text));
}

/// Learns the secrets in the `.env` files of one folder. A template holds none.
pub fn read_env_files(dir: &Utf8Path) {
    let is_env_file = |name: &str| {
        // Every hook comes through here, and most folders have no such file to compile patterns for.
        name.contains(".env")
            && regex!(r"^\.env(rc)?($|\.)|\.env$").is_match(name)
            && !regex!("example|sample|template|dist").is_match(name)
    };
    let mut found = BTreeSet::new();
    for file in fs::children(dir) {
        if file.file_name().is_some_and(is_env_file) && file.is_file() {
            found.extend(variables(&fs::read_text(&file).unwrap_or_default()));
        }
    }
    if found.is_empty() {
        return;
    }
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !found.is_subset(&known.variables) {
        known.variables.extend(found);
        known.secrets = Arc::new(Secrets::of(known.variables.iter().cloned()));
    }
}

/// Programs disagree on what `$`, `#` and spaces in a value mean, so each is also taken as written.
fn variables(text: &str) -> Vec<(String, String)> {
    // The parser would expand each `${NAME}`, with which a few lines can fill any memory.
    const DOLLAR: &str = "\u{e000}";
    let literal = text.replace('$', DOLLAR);
    let parsed = dotenvy::from_read_iter(literal.as_bytes()).flatten();
    let mut found: Vec<_> =
        parsed.map(|(name, value)| (name, value.replace(DOLLAR, "$"))).collect();
    for line in regex!(r"(?m)^\s*(?:export\s+)?([\w.]+)\s*=(.*)$").captures_iter(text) {
        found.push((line[1].to_owned(), line[2].trim().trim_matches(['"', '\'']).to_owned()));
    }
    found
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("API_KEY=sk-12345678\r\n", "sk-12345678")]
    #[case("export TOKEN=\"sk-12345678\" # for staging\n", "sk-12345678")]
    #[case("not a setting\nPASSWORD = pa$$ w0rd#1\n", "pa$$ w0rd#1")]
    #[case("URL=postgres://app:S3cr3t-pw@db/app\n", "S3cr3t-pw")]
    #[case("PRIVATE_KEY=\"first\nMIIEvQIBADAN\nlast\"\n", "MIIEvQIBADAN")]
    fn a_value_is_masked_however_it_is_written(#[case] file: &str, #[case] value: &str) {
        assert_eq!(Secrets::of(variables(file)).mask(&format!("got {value}.")), "got ***.");
    }
}

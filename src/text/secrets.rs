//! Keeps the values of secret-looking variables out of whatever is shown or stored.

use super::regex;

const MASK: &str = "***";
const SHORTEST: usize = 6;

#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Every hook comes through here, so a regular expression is compiled only once it is needed.
    pub fn of(vars: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut values = Vec::new();
        for (name, value) in vars {
            values.extend(password_in_address(&value));
            let name = name.to_lowercase();
            let names_a_file = ["file", "path", "dir", "sock", "credentials"]
                .iter()
                .any(|word| name.contains(word));
            if suggests_a_secret(&name) && !(names_a_file && value.starts_with('/')) {
                values.extend(value.lines().map(|line| line.trim().to_owned()));
            }
        }
        values.retain(|value| value.len() >= SHORTEST && !is_plain(value));
        let in_json = |value: &String| {
            serde_json::Value::from(value.as_str()).to_string().trim_matches('"').to_owned()
        };
        let in_quotes = |value: &String| value.replace('\\', r"\\").replace('\'', r"\'");
        let escaped: Vec<_> =
            values.iter().flat_map(|value| [in_json(value), in_quotes(value)]).collect();
        values.extend(escaped);
        values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        values.dedup();
        Self(values)
    }

    /// Either end of a value is masked too, where the rest gave way to an ellipsis.
    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for value in &self.0 {
            let start = &value[..value.ceil_char_boundary(SHORTEST)];
            let mut from = 0;
            while let Some(at) = text[from..].find(start).map(|at| from + at) {
                let same = text[at..].chars().zip(value.chars()).take_while(|(a, b)| a == b);
                let end = at + same.map(|(c, _)| c.len_utf8()).sum::<usize>();
                from = text.ceil_char_boundary(at + 1);
                if end - at == value.len()
                    || text[end..].starts_with('…')
                    || text[end..].starts_with("...")
                {
                    text.replace_range(at..end, MASK);
                    from = at + MASK.len();
                }
            }
            text = mask_ends(text, value);
        }
        text
    }
}

/// `name` is in lower case.
fn suggests_a_secret(name: &str) -> bool {
    const PARTS: [&str; 10] = [
        "secret",
        "token",
        "passw",
        "passphrase",
        "credential",
        "private",
        "apikey",
        "api_key",
        "accesskey",
        "access_key",
    ];
    const WORDS: [&str; 8] =
        ["key", "pat", "pass", "auth", "authorization", "dsn", "cookie", "webhook"];
    PARTS.iter().any(|part| name.contains(part))
        || name.split('_').any(|word| WORDS.contains(&word))
        || name.ends_with("_pwd")
}

fn password_in_address(value: &str) -> Option<String> {
    if !value.contains("://") || !value.contains('@') {
        return None;
    }
    let found = regex!(r"://(?:[^/:@\s]*:([^/@\s]+)|([^/:@\s]{20,}))@").captures(value)?;
    Some(found.get(1).or(found.get(2))?.as_str().to_owned())
}

/// A plain word or number, as in POSTGRES_PASSWORD=postgres, is in honest text too.
fn is_plain(value: &str) -> bool {
    let is_word = value.bytes().all(|byte| byte.is_ascii_lowercase());
    value.len() < 10 && (is_word || value.bytes().all(|byte| byte.is_ascii_digit()))
}

fn mask_ends(mut text: String, value: &str) -> String {
    let end = &value[value.floor_char_boundary(value.len() - SHORTEST)..];
    let mut from = 0;
    while let Some(at) = text[from..].find(end).map(|at| from + at) {
        let stop = at + end.len();
        let same = text[..stop].chars().rev().zip(value.chars().rev()).take_while(|(a, b)| a == b);
        let start = stop - same.map(|(c, _)| c.len_utf8()).sum::<usize>();
        from = stop;
        if text[..start].ends_with('…') || text[..start].ends_with("...") {
            text.replace_range(start..stop, MASK);
            from = start + MASK.len();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_looks_secret_is_masked_and_nothing_else() {
        let table = [
            ("API_KEY", "sk-123456789", "a sk-123456789 b sk-123456789", "a *** b ***"),
            (
                "GH_TOKEN",
                "ghp_abcdefghij",
                "assert 'ghp_abcd...' and ghp_abX",
                "assert '***...' and ghp_abX",
            ),
            ("DATABASE_URL", "pg://u:hunter2!@db/x", "pg://u:hunter2!@db/x", "pg://u:***@db/x"),
            ("SIGNING_KEY", "line+one\nline\"two", "line+one {line\\\"two}", "*** {***}"),
            (
                "API_TOKEN",
                "abcdef123456789XYZ",
                "'abcdef...456789XYZ' 6789XYZ",
                "'***...***' 6789XYZ",
            ),
            ("DB_PASSWORD", r#"Pa\ss"w0rd"#, r#"'Pa\\ss"w0rd'"#, "'***'"),
            ("MYSQL_PWD", "Hunter2Hunter2", "Hunter2Hunter2", "***"),
            ("REPO", "https://ghp_0123456789abcdefghij@host/x", "ghp_0123456789abcdefghij", "***"),
            ("OLDPWD", "/home/some/where", "/home/some/where", "/home/some/where"),
            ("POSTGRES_PASSWORD", "postgres", "import postgres", "import postgres"),
            ("GIT_AUTHOR_NAME", "Some Name", "Some Name", "Some Name"),
            ("SSH_AUTH_SOCK", "/tmp/agent.1", "/tmp/agent.1", "/tmp/agent.1"),
        ];
        for (name, value, text, expected) in table {
            assert_eq!(Secrets::of([(name.into(), value.into())]).mask(text), expected);
        }
    }
}

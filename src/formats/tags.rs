//! Finds the tags that an agent states in a message, and passes over those that it only mentions.

/// The text of the last `<name>…</name>` that stands on lines of its own or ends the message,
/// outside code fences and quotations. White space in it is collapsed.
pub fn stated(message: &str, name: &str) -> Option<String> {
    let prose = without_quotations(message);
    let open = format!("<{name}>");
    let close = format!("</{name}>");
    prose.rmatch_indices(&close).find_map(|(end, _)| {
        let start = prose[..end].rfind(&open)?;
        let before = prose[..start].rsplit('\n').next()?;
        let inside = &prose[start + open.len()..end];
        let after = &prose[end + close.len()..];
        let on_its_own = before.trim().is_empty() && after.split('\n').next()?.trim().is_empty();
        let ends_message = after.trim().is_empty() && !is_mid_quote(before) && !is_denied(before);
        ((on_its_own || ends_message) && !inside.contains(&close))
            .then(|| inside.split_whitespace().collect::<Vec<_>>().join(" "))
    })
}

/// The last line that holds anything, unless it is quoted.
pub fn last_line(message: &str) -> Option<String> {
    let prose = without_quotations(message);
    prose.lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned)
}

/// Whether words such as "I cannot say" stand just ahead of the tag.
fn is_denied(before: &str) -> bool {
    crate::text::regex!(
        r"(?i)(not|n't|never) (\w+ ){0,2}(say|output|write|give|emit|make)\b[^.!?]*$"
    )
    .is_match(before)
}

pub fn is_mid_quote(before: &str) -> bool {
    let occurrences = |mark: char| before.matches(mark).count();
    occurrences('`') % 2 == 1 || occurrences('"') % 2 == 1 || occurrences('“') > occurrences('”')
}

/// The message with each fenced or `>` line replaced by a placeholder.
pub fn without_quotations(message: &str) -> String {
    let mut fence: Option<&str> = None;
    let lines = message.lines().map(|line| {
        let bare = line.trim();
        let marks = crate::text::regex!("^(```+|~~~+)").find(bare).map(|found| found.as_str());
        let quoted = fence.is_some() || marks.is_some() || bare.starts_with('>');
        fence = match (fence, marks) {
            (None, opening) => opening,
            (Some(opening), Some(closing)) if closing == bare && closing.starts_with(opening) => {
                None
            }
            (open, _) => open,
        };
        if quoted { "…" } else { line }
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_counts_only_where_it_is_stated() {
        let table = [
            ("<t>DONE</t>", Some("DONE")),
            ("Work.\n  <t>ALL\n DONE</t>\nBye.", Some("ALL DONE")),
            ("It works. <t>DONE</t>\n", Some("DONE")),
            ("```\ncode\n```\n<t>DONE</t>", Some("DONE")),
            ("I cannot say <t>DONE</t> yet", None),
            ("Then I print `<t>DONE</t>`", None),
            ("You said \"print <t>DONE</t>", None),
            ("```\n<t>DONE</t>\n```", None),
            ("````\n```\n<t>DONE</t>\n````", None),
            ("> <t>DONE</t>", None),
            ("DONE", None),
        ];
        for (message, expected) in table {
            assert_eq!(stated(message, "t").as_deref(), expected, "{message:?}");
        }
    }
}

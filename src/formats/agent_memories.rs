//! `.ralph/agent/memories.md`, which an agent keeps with `ralph tools memory`. It has a section for
//! each kind of memory, and people edit it too, so it is changed in place.

use std::ops::Range;

use serde::Serialize;

use crate::text::regex;

/// Each kind, with the heading of its section.
pub const KINDS: [(&str, &str); 4] =
    [("pattern", "Patterns"), ("decision", "Decisions"), ("fix", "Fixes"), ("context", "Context")];

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Memory {
    pub id: String,
    #[serde(rename = "memory_type")]
    pub kind: String,
    pub content: String,
    pub tags: Vec<String>,
    /// A date.
    pub created: String,
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Memory {
    pub fn to_markdown(&self) -> String {
        let quoted: String = self.content.lines().map(|line| format!("> {line}\n")).collect();
        let tags = self.tags.join(", ");
        format!("### {}\n{quoted}<!-- tags: {tags} | created: {} -->\n", self.id, self.created)
    }
}

pub fn read(text: &str) -> Vec<Memory> {
    let entry = regex!(
        r"(?mx) ^\#\#\ (?<section>\w+) | ^\#\#\#\ (?<id>mem-\S+)\s* (?<quoted>(?:^>.*\n?)*)
        (?:\s*<!--\ tags:(?<tags>[^|\n]*)\|\ created:\ (?<created>\S+)\ -->)? \s*"
    );
    let mut kind = KINDS[0].0;
    let mut memories = Vec::new();
    for found in entry.captures_iter(text) {
        let part = |name: &str| found.name(name).map_or("", |part| part.as_str());
        if part("id").is_empty() {
            kind = KINDS
                .iter()
                .find(|(_, heading)| *heading == part("section"))
                .map_or(kind, |(kind, _)| kind);
            continue;
        }
        let lines: Vec<&str> = part("quoted").lines().map(|line| line[1..].trim()).collect();
        let tags = part("tags").split(',').map(str::trim).filter(|tag| !tag.is_empty());
        memories.push(Memory {
            id: part("id").into(),
            kind: kind.into(),
            content: lines.join("\n"),
            tags: tags.map(String::from).collect(),
            created: part("created").into(),
            span: found.get_match().range(),
        });
    }
    memories
}

/// Puts the memory first in its section, which is made if need be.
pub fn add(text: &mut String, memory: &Memory) {
    if text.trim().is_empty() {
        *text = "# Memories\n".into();
    }
    let heading =
        KINDS.iter().find(|(kind, _)| *kind == memory.kind).map_or("Context", |(_, name)| name);
    let section =
        regex!(r"(?m)^## (\w+)\s*").captures_iter(text).find(|found| &found[1] == heading);
    match section.map(|found| found.get_match().end()) {
        Some(end) if end < text.len() => {
            text.insert_str(end, &format!("{}\n", memory.to_markdown()))
        }
        Some(_) => *text = format!("{}\n\n{}", text.trim_end(), memory.to_markdown()),
        None => *text = format!("{}\n\n## {heading}\n\n{}", text.trim_end(), memory.to_markdown()),
    }
}

/// The newest memories that fit in so many tokens, at four characters to the token.
pub fn newest_within(mut memories: Vec<Memory>, tokens: u32) -> Vec<Memory> {
    let mut room = (tokens as usize).saturating_mul(4);
    memories.sort_by(|one, other| other.id.cmp(&one.id));
    memories.retain(|memory| {
        let fits = memory.content.len() <= room;
        room -= if fits { memory.content.len() } else { 0 };
        fits
    });
    memories
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memories_are_added_to_their_sections_and_read_back() {
        let mut text = "# Memories\n\nA person's words.\n\n## Fixes\n".to_owned();
        for (id, kind) in [("mem-1-a", "fix"), ("mem-2-b", "decision"), ("mem-3-c", "fix")] {
            let content = "one\n## two".into();
            let tags = vec!["a".into(), "b".into()];
            let created = "2026-01-01".into();
            add(
                &mut text,
                &Memory { id: id.into(), kind: kind.into(), content, tags, created, span: 0..0 },
            );
        }
        let memories = read(&text);
        let kinds = Vec::from_iter(memories.iter().map(|memory| (&*memory.id, &*memory.kind)));
        assert_eq!(kinds, [("mem-3-c", "fix"), ("mem-1-a", "fix"), ("mem-2-b", "decision")]);
        assert!(
            memories
                .iter()
                .all(|memory| memory.content == "one\n## two" && memory.tags == ["a", "b"])
        );
        assert!(text.contains("A person's words."));
        assert_eq!(newest_within(memories, 3)[0].id, "mem-3-c");
    }
}

//! Converts between byte offsets, lines and columns.

/// The unit in which a tool counts columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    fn width(self, c: char) -> usize {
        match self {
            Self::Utf8 => c.len_utf8(),
            Self::Utf16 => c.len_utf16(),
            Self::Utf32 => 1,
        }
    }
}

/// Converts between byte offsets and lines and columns. Everything here counts from 0.
pub struct LineIndex<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> LineIndex<'a> {
    pub fn new(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let ends_line = |&at: &usize| {
            bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
        };
        let breaks = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
        Self { text, starts: std::iter::once(0).chain(breaks).collect() }
    }

    /// A line without its ending; empty past the end of the text.
    pub fn line(&self, line: u32) -> &'a str {
        self.text[self.start(line)..self.start(line.saturating_add(1))]
            .trim_end_matches(['\r', '\n'])
    }

    fn start(&self, line: u32) -> usize {
        self.starts.get(line as usize).copied().unwrap_or(self.text.len())
    }

    /// A column past the end of its line means the end, as in the Language Server Protocol.
    pub fn offset(&self, line: u32, column: u32, encoding: Encoding) -> usize {
        let mut units = 0;
        let before = self.line(line).chars().take_while(|&c| {
            units += encoding.width(c);
            units <= column as usize
        });
        self.start(line) + before.map(char::len_utf8).sum::<usize>()
    }

    pub fn position(&self, offset: usize, encoding: Encoding) -> (u32, u32) {
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let before = &self.text[self.starts[line]..offset];
        (line as u32, before.chars().map(|c| encoding.width(c)).sum::<usize>() as u32)
    }
}

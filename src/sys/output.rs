//! Reading what a process prints, in bounded memory.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

const TAIL_BYTES: usize = 32 << 10;
const LINE_BYTES: usize = 16 << 20;

/// The end of a stream.
#[derive(Default)]
pub struct Tail(VecDeque<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(TAIL_BYTES));
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&Vec::from(self.0.clone())).into_owned()
    }
}

/// Hands each piece of `stream` to `take`, until it closes.
pub async fn drain(mut stream: impl AsyncRead + Unpin, mut take: impl FnMut(&[u8])) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(size @ 1..) = stream.read(&mut buffer).await {
        take(&buffer[..size]);
    }
}

/// Cuts a stream into lines, dropping the end of any that is absurdly long.
#[derive(Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    pub fn push(&mut self, bytes: &[u8], take: &mut impl FnMut(&str)) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.0.extend_from_slice(&piece[..piece.len().min(LINE_BYTES - self.0.len())]);
            if piece.ends_with(b"\n") {
                self.flush(take);
            }
        }
    }

    pub fn flush(&mut self, take: &mut impl FnMut(&str)) {
        if !self.0.is_empty() {
            take(String::from_utf8_lossy(&self.0).trim_end_matches(['\r', '\n']));
            self.0.clear();
        }
    }
}

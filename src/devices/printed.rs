//! What a driver or a kernel printed, up to a limit.

const MOST_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Printed {
    kept: Vec<u8>,
    dropped: usize,
}

impl Printed {
    pub(super) fn add_bytes(&mut self, bytes: &[u8]) {
        let (kept, dropped) = bytes.split_at(bytes.len().min(MOST_BYTES - self.kept.len()));
        self.kept.extend(kept);
        self.dropped += dropped.len();
    }

    pub fn add(&mut self, more: &Self) {
        self.add_bytes(&more.kept);
        self.dropped += more.dropped;
    }

    pub fn text(&self) -> Option<String> {
        let mut text = String::from_utf8_lossy(&self.kept).trim_end().to_owned();
        if self.dropped > 0 {
            text += &format!("\n[{} more bytes were left out.]", self.dropped);
        }
        (!text.is_empty()).then_some(text)
    }
}

//! Device buffers that earlier plans have finished with. Allocating one costs a GPU more than most kernels.

use super::Plan;
use super::runner::DeviceBuffer;

/// A table's size differs from tile to tile, and so little room is not worth a new buffer.
const IGNORED_SURPLUS: usize = 4 << 10;
/// The passes of a job take turns, so buffers that this plan has no use for are kept, up to so many bytes.
const MOST_IDLE_BYTES: usize = 256 << 20;
const MOST_IDLE_BUFFERS: usize = 256;

pub struct SizedBuffer {
    pub buffer: DeviceBuffer,
    pub bytes: usize,
}

#[derive(Default)]
pub struct BufferPool {
    /// The one that was used longest ago is first.
    idle: Vec<SizedBuffer>,
}

impl BufferPool {
    /// For each of the plan's buffers, an idle one that fits, if there is any.
    ///
    /// What those have too much, and what stays idle, is together at most `spare_bytes`.
    pub fn take_for(&mut self, plan: &Plan, spare_bytes: usize) -> Vec<Option<SizedBuffer>> {
        let mut spare_bytes = spare_bytes;
        let mut taken = Vec::new();
        for wanted in &plan.buffers {
            let bytes = wanted.bytes();
            let most_surplus = spare_bytes.min(bytes + IGNORED_SURPLUS);
            let found = if wanted.is_reusable() { self.take(bytes, most_surplus) } else { None };
            if let Some(found) = &found {
                spare_bytes -= found.bytes - bytes;
            }
            taken.push(found);
        }
        let most_idle_bytes = spare_bytes.min(MOST_IDLE_BYTES.max(plan.bytes()));
        while self.idle.len() > MOST_IDLE_BUFFERS || self.idle_bytes() > most_idle_bytes {
            self.idle.remove(0);
        }
        taken
    }

    pub fn give_back(&mut self, buffer: SizedBuffer) {
        self.idle.push(buffer);
    }

    fn take(&mut self, bytes: usize, most_surplus: usize) -> Option<SizedBuffer> {
        let fitting =
            self.idle.iter().enumerate().filter(|(_, idle)| (bytes..=bytes + most_surplus).contains(&idle.bytes));
        let (index, _) = fitting.min_by_key(|(_, idle)| idle.bytes)?;
        Some(self.idle.remove(index))
    }

    fn idle_bytes(&self) -> usize {
        self.idle.iter().map(|idle| idle.bytes).sum()
    }
}

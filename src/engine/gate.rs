//! Lets several files be under way at once, unless they are large.

use std::sync::{Condvar, Mutex};

const MOST_BYTES_UNDER_WAY: usize = 512 << 20;

#[derive(Default)]
struct State {
    files_under_way: usize,
    /// The most memory that a file has needed. Until the first has shown its need, it runs alone.
    largest_need: Option<usize>,
}

#[derive(Default)]
pub struct Gate {
    state: Mutex<State>,
    changed: Condvar,
}

/// It is held from before a file is read until its result has been written.
pub struct Permit<'a>(&'a Gate);

impl Gate {
    /// The file is known to need at least `least_bytes`.
    pub fn enter(&self, least_bytes: usize) -> Permit<'_> {
        let is_full = |state: &mut State| {
            let fits = |need: usize| (state.files_under_way + 1) * need.max(least_bytes) <= MOST_BYTES_UNDER_WAY;
            state.files_under_way > 0 && !state.largest_need.is_some_and(fits)
        };
        self.changed.wait_while(self.state.lock().unwrap(), is_full).unwrap().files_under_way += 1;
        Permit(self)
    }

    pub fn note_need(&self, bytes: usize) {
        let mut state = self.state.lock().unwrap();
        state.largest_need = state.largest_need.max(Some(bytes));
        self.changed.notify_all();
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.state.lock().unwrap().files_under_way -= 1;
        self.0.changed.notify_all();
    }
}

//! Lets several pages be read, computed and written at once, unless they are large.

use std::sync::{Condvar, Mutex};

const MOST_BYTES_UNDER_WAY: usize = 512 << 20;

#[derive(Default)]
struct State {
    pages_under_way: usize,
    /// Input and result together. Until the first page has shown its size, it runs alone.
    largest_page: Option<usize>,
}

#[derive(Default)]
pub struct Gate {
    state: Mutex<State>,
    changed: Condvar,
}

/// Held from before a page is read until it has been written.
pub struct Permit<'a>(&'a Gate);

impl Gate {
    /// The page is known to need at least `least_bytes`.
    pub fn enter(&self, least_bytes: usize) -> Permit<'_> {
        let is_full = |state: &mut State| {
            let fits = |page: usize| (state.pages_under_way + 1) * page.max(least_bytes) <= MOST_BYTES_UNDER_WAY;
            state.pages_under_way > 0 && !state.largest_page.is_some_and(fits)
        };
        self.changed.wait_while(self.state.lock().unwrap(), is_full).unwrap().pages_under_way += 1;
        Permit(self)
    }

    pub fn note_page(&self, bytes: usize) {
        let mut state = self.state.lock().unwrap();
        state.largest_page = state.largest_page.max(Some(bytes));
        self.changed.notify_all();
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.state.lock().unwrap().pages_under_way -= 1;
        self.0.changed.notify_all();
    }
}

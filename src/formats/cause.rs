//! Turns whatever goes wrong with a file into one clause.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Error, Result};

/// The cause of a failure, which the caller puts in a sentence with the file's name.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;
pub type Caused<T> = std::result::Result<T, Cause>;

pub const MOST_PAGES: usize = 1_000_000;
pub const TRUNCATED: &str = "the file is truncated: it ends before its data does";
pub const DAMAGED: &str = "its compressed data is damaged";
/// The tests and the fuzzer count this one as a failure of Greyscope's.
pub const DECODER_CRASHED: &str = "its decoder crashed, most likely because the file is damaged";

pub fn too_many_pages() -> Cause {
    format!("it claims more than {MOST_PAGES} pages, which is the limit").into()
}

/// Codecs panic on some damaged files. That is one more way of saying that the file cannot be read.
pub fn guarded<T>(name: impl FnOnce() -> String, read: impl FnOnce() -> Caused<T>) -> Result<T> {
    static READS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            // Only other crates' files have absolute paths, so a bug here is still reported.
            let in_a_codec = info.location().is_some_and(|location| Path::new(location.file()).is_absolute());
            if !in_a_codec || READS_UNDER_WAY.load(Ordering::SeqCst) == 0 {
                report(info);
            }
        }));
    });
    READS_UNDER_WAY.fetch_add(1, Ordering::SeqCst);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    READS_UNDER_WAY.fetch_sub(1, Ordering::SeqCst);
    let cause = match result {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => describe(&*cause),
        Err(_) => DECODER_CRASHED.into(),
    };
    Err(Error::CannotRead { name: name(), cause })
}

pub fn describe(cause: &(dyn std::error::Error + 'static)) -> String {
    let mut sources = std::iter::successors(Some(cause), |error| error.source());
    let text = match sources.find_map(|error| error.downcast_ref::<io::Error>()) {
        Some(error) if error.kind() == io::ErrorKind::UnexpectedEof => TRUNCATED.into(),
        Some(error) => error.to_string().split(" (os error").next().unwrap_or_default().to_owned(),
        None => cause.to_string(),
    };
    let mut text = text.trim().trim_end_matches('.').replace(char::is_control, " ");
    let first_word = text.split(' ').next().unwrap_or_default();
    let is_name = first_word == "Greyscope" || first_word.chars().skip(1).any(char::is_uppercase);
    if !is_name && let Some(initial) = text.get_mut(..1) {
        initial.make_ascii_lowercase();
    }
    text
}

//! A path as people type or paste it, and what is in the folder that it names.

use std::path::{MAIN_SEPARATOR, Path, PathBuf, is_separator};

use percent_encoding::percent_decode_str;

use super::state::State;

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub is_folder: bool,
}

/// It may be in quotes, be a `file://` address, or start with `~`.
pub fn typed_path(text: &str) -> PathBuf {
    let text = text.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let text = unquoted.unwrap_or(text);
    if let Some(address) = text.strip_prefix("file://") {
        let address = address.strip_prefix("localhost").unwrap_or(address);
        let path = percent_decode_str(address).decode_utf8_lossy();
        return match path.strip_prefix('/') {
            // There an address has a slash before the drive's letter.
            Some(with_drive) if cfg!(windows) => with_drive.into(),
            Some(_) => path.as_ref().into(),
            None => format!("//{path}").into(),
        };
    }
    text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or(text.into())
}

/// The folder that the text is in, and the start of a name in that.
pub fn folder_and_start(text: &str) -> (PathBuf, String) {
    let path = typed_path(text).display().to_string();
    let (folder, start) = path.split_at(path.rfind(is_separator).map_or(0, |separator| separator + 1));
    let folder = if folder.is_empty() { "." } else { folder };
    (std::path::absolute(folder).unwrap_or(folder.into()), start.into())
}

/// It ends with a separator, so that what is typed next is a name in it.
pub fn text_of_folder(folder: &Path) -> String {
    let text = folder.display().to_string();
    if text.ends_with(is_separator) { text } else { format!("{text}{MAIN_SEPARATOR}") }
}

impl State {
    /// Folders come first, and hidden files not at all. None until another thread has listed it.
    pub fn entries_of(&mut self, folder: &PathBuf) -> Option<&[Entry]> {
        if self.listing.begin(folder).is_some() {
            let folder = folder.clone();
            self.background.compute(move |_| Ok(list(&folder)), |state, entries| drop(state.listing.end(entries)));
        }
        self.listing.value_for(folder).map(Vec::as_slice)
    }
}

/// A folder that is still being typed has nothing in it.
fn list(folder: &Path) -> Vec<Entry> {
    let mut entries = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().display().to_string();
        if !name.starts_with('.') {
            entries.push(Entry { name, is_folder: entry.path().is_dir() });
        }
    }
    entries.sort_by(|first, second| {
        second.is_folder.cmp(&first.is_folder).then(alphanumeric_sort::compare_str(&first.name, &second.name))
    });
    entries
}

//! Finds text in the editor's file, whatever its case.

use std::ops::Range;

use eframe::egui::{Key, Modifiers, TextEdit, Ui};

use super::code_editor::Destination;
use crate::app::kernel_files::Search;

const MOST_MATCHES: usize = 1000;

#[derive(Default)]
pub struct Found {
    /// In characters.
    pub matches: Vec<Range<usize>>,
    pub current: usize,
    pub go_to: Option<Destination>,
}

/// The bar is open while there is a search.
pub fn show(ui: &mut Ui, open_search: &mut Option<Search>, text: &str) -> Found {
    let Some(search) = open_search else { return Found::default() };
    let mut found = Found::default();
    let mut is_closed = false;
    ui.horizontal(|ui| {
        let label = ui.label("Text to find");
        let field = ui.add(TextEdit::singleline(&mut search.text).desired_width(180.0)).labelled_by(label.id);
        let (enter, escape, modifiers) =
            ui.input(|input| (input.key_pressed(Key::Enter), input.key_pressed(Key::Escape), input.modifiers));
        let is_entered = field.lost_focus() && enter;
        if std::mem::take(&mut search.wants_focus) || is_entered {
            field.request_focus();
        }
        found.matches = matches(text, &search.text);
        let count = found.matches.len();
        let goes_back = ui.button("Previous").clicked() || is_entered && modifiers == Modifiers::SHIFT;
        let goes_on = ui.button("Next").clicked() || is_entered && !goes_back;
        if field.changed() {
            search.current = 0;
        } else if goes_back {
            search.current += count.saturating_sub(1);
        } else if goes_on {
            search.current += 1;
        }
        search.current %= count.max(1);
        found.current = search.current;
        if count > 0 {
            ui.label(format!("{} of {count}", search.current + 1));
        } else if !search.text.is_empty() {
            ui.label("No match");
        }
        is_closed = ui.button("Done").clicked() || field.lost_focus() && escape;
        if field.changed() || goes_back || goes_on || is_closed {
            let selection = found.matches.get(search.current).cloned();
            found.go_to = selection.map(|selection| Destination { selection, takes_focus: is_closed });
        }
    });
    if is_closed {
        *open_search = None;
    }
    found
}

fn matches(text: &str, wanted: &str) -> Vec<Range<usize>> {
    if wanted.is_empty() {
        return Vec::new();
    }
    let length = wanted.chars().count();
    let mut matches = Vec::new();
    let mut bytes_counted = 0;
    let mut characters = 0;
    for (start, _) in text.to_ascii_lowercase().match_indices(&wanted.to_ascii_lowercase()).take(MOST_MATCHES) {
        characters += text[bytes_counted..start].chars().count();
        bytes_counted = start;
        matches.push(characters..characters + length);
    }
    matches
}

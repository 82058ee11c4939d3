//! A field for a path, over what is in its folder.

use eframe::egui::{Button, Id, ScrollArea, TextEdit, Ui, text::CCursor, text::CCursorRange, vec2};
use lucide_icons::Icon;

use super::theme::ROW;
use super::widgets::{fitted, icon};
use crate::app::dialog::Wanted;
use crate::app::state::State;
use crate::app::typed_path::{Entry, folder_and_start, text_of_folder};

const LIST_HEIGHT: f32 = 260.0;

pub fn show(ui: &mut Ui, state: &mut State, wanted: Wanted, text: &mut String) {
    let label = ui.label("Path");
    let field = ui.add(TextEdit::singleline(text).desired_width(f32::INFINITY)).labelled_by(label.id);
    if ui.memory(|memory| memory.focused().is_none()) {
        field.request_focus();
    }

    let (folder, start) = folder_and_start(text);
    // A name that is to be saved is new, so it narrows nothing down, and it goes along into another folder.
    let (sought, kept_name) = if let Wanted::Save(_) = wanted { ("", &*start) } else { (&*start, "") };
    let sought = sought.to_lowercase();
    let above = folder.parent().map(|_| Entry { name: "..".into(), is_folder: true });
    let inside = state.entries_of(&folder).unwrap_or_default().iter();
    let entries: Vec<&Entry> =
        above.iter().chain(inside.filter(|it| it.name.to_lowercase().starts_with(&sought))).collect();
    let list = ScrollArea::vertical().auto_shrink(false).max_height(LIST_HEIGHT).min_scrolled_height(LIST_HEIGHT);
    let mut picked = None;
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        list.show_rows(ui, ROW, entries.len(), |ui, rows| {
            for &entry in &entries[rows] {
                let picture = icon(if entry.is_folder { Icon::Folder } else { Icon::File }).size(13.0).weak();
                let name = fitted(ui, &entry.name, ui.available_width() - 50.0);
                let button = Button::selectable(entry.name == start, (picture, name)).right_text("");
                if ui.add(button.min_size(vec2(ui.available_width(), ROW))).accessible_name(&entry.name).clicked() {
                    picked = Some(entry);
                }
            }
        });
    });
    if let Some(entry) = picked {
        let path = folder.parent().filter(|_| entry.name == "..").map_or(folder.join(&entry.name), Into::into);
        *text = if entry.is_folder { text_of_folder(&path) + kept_name } else { path.display().to_string() };
        move_cursor_to_end(ui, field.id, text);
        field.request_focus();
    }
}

fn move_cursor_to_end(ui: &Ui, field: Id, text: &str) {
    if let Some(mut editing) = TextEdit::load_state(ui.ctx(), field) {
        editing.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(text.chars().count()))));
        editing.store(ui.ctx(), field);
    }
}

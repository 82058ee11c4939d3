//! A text area for OpenCL C, with line numbers, diagnostics on their lines, and indentation that follows the braces.

use std::ops::Range;

use eframe::egui::text::{CCursor, CCursorRange};
use eframe::egui::text_edit::TextEditOutput;
use eframe::egui::{Align, Align2, Event, Id, Key, Rect, TextBuffer, TextEdit, TextStyle, Ui, pos2};
use egui_extras::syntax_highlighting::{CodeTheme, highlight};

use super::widgets::severity_colour;
use crate::user_kernel::{Diagnostic, Severity};

const GUTTER: f32 = 38.0;
const INDENT: &str = "    ";

/// Places in the text count characters.
pub struct CodeEditor<'a> {
    /// It must not depend on what is shown above the editor, or that would cost it its focus and its undo.
    pub id: Id,
    pub diagnostics: &'a [&'a Diagnostic],
    pub matches: &'a [Range<usize>],
    pub current_match: Option<&'a Range<usize>>,
    pub go_to: Option<Destination>,
}

/// What to select and scroll to.
pub struct Destination {
    pub selection: Range<usize>,
    pub takes_focus: bool,
}

impl Destination {
    /// Both count from 1.
    pub fn at(text: &str, [line, column]: [usize; 2]) -> Self {
        let mut lengths = text.split_inclusive('\n').map(|line| line.chars().count());
        let start: usize = lengths.by_ref().take(line.saturating_sub(1)).sum();
        let place = start + column.min(lengths.next().unwrap_or(0)).saturating_sub(1);
        Self { selection: place..place, takes_focus: true }
    }
}

impl CodeEditor<'_> {
    pub fn show(self, ui: &mut Ui, text: &mut String) {
        let theme = CodeTheme::from_style(ui.style());
        let mut layouter = |ui: &Ui, text: &dyn TextBuffer, _: f32| {
            // Highlighting locks the context, and so do the fonts.
            let job = highlight(ui.ctx(), ui.style(), &theme, text.as_str(), "c");
            ui.fonts_mut(|fonts| fonts.layout_job(job))
        };
        ui.add_space(GUTTER);
        let editor = TextEdit::multiline(text).code_editor().desired_width(f32::INFINITY).min_size(ui.available_size());
        let output = editor.id(self.id).layouter(&mut layouter).show(ui);
        let response = output.response.response.clone().accessible_name("Kernel source");
        self.mark_lines(ui, &output);
        self.mark_matches(ui, &output);

        let mut selection = None;
        if let Some(cursor) = output.cursor_range.filter(|_| response.changed()) {
            selection = indent_after_typing(ui, text, cursor.primary.index.into()).map(|place| place..place);
        }
        if let Some(destination) = self.go_to {
            let place = area_of(&output, &destination.selection);
            ui.scroll_to_rect(place.with_min_x(place.left() - GUTTER), Some(Align::Center));
            selection = Some(destination.selection);
            if destination.takes_focus {
                response.request_focus();
            }
        }
        if let Some(Range { start, end }) = selection {
            let mut state = output.state;
            state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(start), CCursor::new(end))));
            state.store(ui.ctx(), response.id);
            ui.ctx().request_repaint();
        }
    }

    fn mark_lines(&self, ui: &Ui, output: &TextEditOutput) {
        let area = output.response.response.rect;
        let font = TextStyle::Monospace.resolve(ui.style());
        let character_width = ui.fonts_mut(|fonts| fonts.glyph_width(&font, ' '));
        for (number, row) in (1..).zip(&output.galley.rows) {
            let row = row.rect().translate(output.galley_pos.to_vec2());
            let line = Rect::from_x_y_ranges(area.x_range(), row.y_range());
            if !ui.is_rect_visible(line) {
                continue;
            }
            let worst = self.diagnostics.iter().filter(|one| one.line == number).min_by_key(|one| one.severity);
            let colour = severity_colour(ui, worst.map_or(Severity::Note, |one| one.severity));
            ui.painter().text(pos2(area.left() - 6.0, row.top()), Align2::RIGHT_TOP, number, font.clone(), colour);
            if let Some(Diagnostic { column, .. }) = worst {
                let start = row.left() + column.saturating_sub(1) as f32 * character_width;
                ui.painter().rect_filled(line, 0.0, colour.gamma_multiply(0.13));
                ui.painter().hline(start.min(row.right())..=row.right(), row.bottom(), (1.5, colour));
            }
        }
    }

    fn mark_matches(&self, ui: &Ui, output: &TextEditOutput) {
        for found in self.matches {
            let strength = if Some(found) == self.current_match { 0.55 } else { 0.2 };
            ui.painter().rect_filled(area_of(output, found), 2.0, ui.visuals().warn_fg_color.gamma_multiply(strength));
        }
    }
}

fn area_of(output: &TextEditOutput, characters: &Range<usize>) -> Rect {
    let [start, end] =
        [characters.start, characters.end].map(|place| output.galley.pos_from_cursor(CCursor::new(place)));
    start.union(end).translate(output.galley_pos.to_vec2())
}

/// Indents a new line, or moves a closing brace out. Returns the cursor's new place if it did either.
fn indent_after_typing(ui: &Ui, text: &mut String, cursor: usize) -> Option<usize> {
    let end = text.char_indices().nth(cursor).map_or(text.len(), |(index, _)| index);
    let last_line = |text: &str| text.rsplit('\n').next().unwrap_or_default().to_owned();
    let typed_brace = Event::Text("}".into());
    if let Some(before) = text[..end].strip_suffix('\n').filter(|_| ui.input(|input| input.key_pressed(Key::Enter))) {
        let line = last_line(before);
        let mut indent = line[..line.len() - line.trim_start().len()].to_owned();
        if line.trim_end().ends_with('{') && !text[end..].starts_with('}') {
            indent += if indent.contains('\t') { "\t" } else { INDENT };
        }
        text.insert_str(end, &indent);
        return Some(cursor + indent.chars().count());
    }
    let before = text[..end].strip_suffix('}').filter(|_| ui.input(|input| input.events.contains(&typed_brace)))?;
    let line = last_line(before);
    let level = [INDENT, "\t"].into_iter().find(|level| line.trim().is_empty() && line.ends_with(level))?;
    text.replace_range(end - 1 - level.len()..end - 1, "");
    Some(cursor - level.len())
}

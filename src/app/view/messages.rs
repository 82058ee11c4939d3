//! What the user must not miss: a fallback, an error, or a finished save. It floats, and moves nothing.

use std::time::{Duration, Instant};

use eframe::egui::{Align, Align2, Area, Color32, Frame, Id, Label, Layout, Order, Rect, Stroke, Ui, vec2};
use lucide_icons::Icon;

use super::theme::SUCCESS;
use super::widgets::{icon, icon_button};
use crate::app::settings::Tab;
use crate::app::state::{Message, State};

const MOST_LINES: usize = 8;
const MOST_WIDTH: f32 = 560.0;
/// A message that needs no answer goes after so long, unless the pointer is on it.
const READING_TIME: Duration = Duration::from_secs(8);

#[derive(Default)]
pub struct Messages {
    /// With when it was first shown, or last pointed at.
    shown: Option<(Message, Instant)>,
    dismissed_story: Option<String>,
}

impl Messages {
    pub fn show(&mut self, ui: &mut Ui, state: &mut State, canvas: Rect) {
        let story = state.preview.report.fallback_story().filter(|_| state.preview.error.is_none());
        let story = story.filter(|story| self.dismissed_story.as_ref() != Some(story));
        if story.is_none() && state.message.is_none() {
            self.shown = None;
            return;
        }
        let width = MOST_WIDTH.min(canvas.width() - 24.0);
        let area = Area::new(Id::unique("messages")).order(Order::Middle).pivot(Align2::CENTER_TOP);
        area.fixed_pos(canvas.center_top() + vec2(0.0, 36.0)).show(ui.ctx(), |ui| {
            ui.set_width(width);
            if let Some(story) = story {
                self.fallback(ui, state, story);
            }
            if let Some(message) = state.message.clone() {
                self.message(ui, state, message);
            }
        });
    }

    fn fallback(&mut self, ui: &mut Ui, state: &mut State, story: String) {
        let is_dismissed = card(ui, Icon::TriangleAlert, ui.visuals().warn_fg_color, &story, |ui| {
            ui.horizontal(|ui| {
                if ui.button("Show log").clicked() {
                    let mut with_logs = state.device_entries.values().map(|entry| &entry.report.device);
                    let passed_over =
                        with_logs.find(|device| device.name() == state.preview.report.fallbacks[0].device);
                    state.inspected_device = passed_over.map(|device| device.id.clone());
                    state.open_tab(Tab::BuildLog);
                }
                if ui.button("Retry").clicked() {
                    state.retry();
                }
            });
        });
        if is_dismissed {
            self.dismissed_story = Some(story);
        }
    }

    fn message(&mut self, ui: &mut Ui, state: &mut State, message: Message) {
        let (picture, colour, mut lines): (_, _, Vec<&str>) = match &message {
            Message::Error(text) => (Icon::CircleX, ui.visuals().error_fg_color, text.lines().collect()),
            Message::Notes(notes) => (Icon::Info, ui.visuals().warn_fg_color, notes.iter().map(|it| &**it).collect()),
            Message::Done(text, remarks) => {
                (Icon::CircleCheck, SUCCESS, [text].into_iter().chain(remarks).map(String::as_str).collect())
            }
        };
        let more = format!("There are {} more lines.", lines.len().saturating_sub(MOST_LINES));
        if lines.len() > MOST_LINES {
            lines.splice(MOST_LINES.., [&*more]);
        }
        let is_dismissed = card(ui, picture, colour, &lines.join("\n"), |_| {});

        let fades = matches!(&message, Message::Notes(_)) || matches!(&message, Message::Done(_, it) if it.is_empty());
        self.shown.take_if(|(shown, _)| *shown != message || ui.ui_contains_pointer());
        let (_, since) = self.shown.get_or_insert((message, Instant::now()));
        let time_left = READING_TIME.saturating_sub(since.elapsed());
        if is_dismissed || fades && time_left.is_zero() {
            state.message = None;
            ui.ctx().request_repaint();
        } else if fades {
            ui.ctx().request_repaint_after(time_left);
        }
    }
}

/// Returns whether it was dismissed.
fn card(ui: &mut Ui, picture: Icon, colour: Color32, text: &str, buttons: impl FnOnce(&mut Ui)) -> bool {
    let mut is_dismissed = false;
    Frame::popup(ui.style()).stroke(Stroke::new(1.0, colour)).inner_margin(8.0).show(ui, |ui| {
        ui.horizontal_top(|ui| {
            ui.vertical(|ui| {
                ui.add_space(3.0);
                ui.label(icon(picture).color(colour));
            });
            ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
                is_dismissed = icon_button(ui, Icon::X, "Dismiss").clicked();
                ui.with_layout(Layout::top_down(Align::Min), |ui| {
                    ui.add_space(3.0);
                    ui.add(Label::new(text).wrap());
                    buttons(ui);
                });
            });
        });
    });
    is_dismissed
}

//! Moving through a stack, by hand or by playing it.

use std::time::{Duration, Instant};

use super::input::{Choice, Input};
use super::state::State;
use crate::picture::{Axis, Placement};

/// How a stack is looked at.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum View {
    #[default]
    Page,
    /// The page, with the cuts across the slices through one point.
    Planes,
    /// The greatest value along the slices, or else the frames.
    Projection,
}

pub struct Playback {
    pub axis: Axis,
    last_turn: Instant,
}

impl View {
    pub fn suits(self, input: &Input) -> bool {
        match self {
            Self::Page => true,
            Self::Planes => input.info().extent.along(Axis::Z) > 1 && !input.is_overview(),
            Self::Projection => input.stack_axis().is_some() && !input.is_overview(),
        }
    }
}

impl State {
    pub fn show_planes(&mut self) {
        self.view = View::Planes;
        self.cuts.resume();
    }

    pub fn projected_axis(&self) -> Option<Axis> {
        self.input.as_ref()?.stack_axis().filter(|_| self.view == View::Projection)
    }

    /// The axes along which the user chooses a place, the fastest first.
    pub fn slider_axes(&self) -> Vec<Axis> {
        let Some(input) = &self.input else { return Vec::new() };
        let has_slider = |&axis: &Axis| {
            let is_overlaid = axis == Axis::C && input.channels.len() > 1;
            input.info().extent.along(axis) > 1 && !is_overlaid && Some(axis) != self.projected_axis()
        };
        [Axis::C, Axis::Z, Axis::T].into_iter().filter(has_slider).collect()
    }

    /// The place that was last chosen, which may still be loading.
    pub fn place(&self, axis: Axis) -> usize {
        self.chosen.as_ref().and_then(|chosen| chosen.page).unwrap_or_default().along(axis)
    }

    pub fn go_to_place(&mut self, axis: Axis, place: usize) {
        let (Some(chosen), Some(input)) = (&mut self.chosen, &self.input) else { return };
        if let Some(page) = chosen.page.filter(|_| chosen.source == input.source && chosen.image == input.image) {
            chosen.page = Some(page.with(axis, place.min(input.info().extent.along(axis) - 1)));
            self.result_slice.take_if(|_| axis == Axis::Z);
        }
    }

    /// The input follows, where the result's slices come from its own.
    pub fn go_to_result_slice(&mut self, slice: usize) {
        let Some(outline) = self.preview.outline.clone() else { return };
        if let (Axis::Z, place) = Placement::nearest_through(&outline.placements, Axis::Z, slice) {
            self.go_to_place(Axis::Z, place);
        }
        self.result_slice = outline.has_own_slices().then_some(slice);
    }

    /// Goes on to the next place, and from the last page to the file's next image.
    pub fn turn_page(&mut self, by: isize) {
        let Some(input) = &self.input else { return };
        let extent = input.info().extent;
        let axes = self.slider_axes();
        let moved = |axis: Axis| self.place(axis).checked_add_signed(by).filter(|&place| place < extent.along(axis));
        let Some((index, place)) = axes.iter().enumerate().find_map(|(index, &axis)| Some((index, moved(axis)?)))
        else {
            if let Some(image) = input.image.checked_add_signed(by).filter(|&next| next < input.picture.images().len())
            {
                self.chosen = Some(Choice { source: input.source.clone(), image, page: None });
            }
            return;
        };
        self.go_to_place(axes[index], place);
        for &faster in &axes[..index] {
            self.go_to_place(faster, if by > 0 { 0 } else { usize::MAX });
        }
    }

    /// Without an axis, it plays the frames, or else the slices.
    pub fn toggle_playback(&mut self, axis: Option<Axis>) {
        let wanted = axis.or(self.slider_axes().pop());
        let was_playing = self.playback.take().is_some_and(|old| axis.is_none_or(|axis| axis == old.axis));
        self.playback = wanted.filter(|_| !was_playing).map(|axis| Playback { axis, last_turn: Instant::now() });
    }

    /// No page is skipped, so slow steps slow it down.
    pub fn play(&mut self) {
        let axes = self.slider_axes();
        self.playback.take_if(|playback| !axes.contains(&playback.axis));
        let is_shown = self.shows_chosen_page() && self.is_preview_settled() && self.preview.running.is_none();
        let (Some(playback), Some(input), true) = (&mut self.playback, &self.input, is_shown) else { return };
        let interval = Duration::from_secs_f64(1.0 / self.figure.frames_per_second);
        if let Some(left) = interval.checked_sub(playback.last_turn.elapsed()) {
            return self.context.request_repaint_after(left);
        }
        playback.last_turn = Instant::now();
        let axis = playback.axis;
        self.go_to_place(axis, (input.position.along(axis) + 1) % input.info().extent.along(axis));
    }
}

//! How values become colours.

use clap::ValueEnum;

pub type Rgb = [u8; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DisplayWindow {
    pub black: f64,
    pub white: f64,
    pub inverted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Stretch {
    Linear,
    Log,
    Asinh,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum ColourMap {
    /// The table that the file has for the channel.
    File,
    #[value(alias = "gray")]
    Grey,
    Red,
    Green,
    Blue,
    Cyan,
    Magenta,
    Yellow,
    Viridis,
    Inferno,
    Diverging,
}

impl Stretch {
    fn apply(self, fraction: f64) -> f64 {
        match self {
            Self::Linear => fraction,
            Self::Log => (1000.0 * fraction).ln_1p() / 1000f64.ln_1p(),
            Self::Asinh => (10.0 * fraction).asinh() / 10f64.asinh(),
        }
    }
}

impl ColourMap {
    /// `lut` is the channel's own: 256 reds, then greens, then blues.
    pub fn colours(self, lut: Option<&[u8]>) -> [Rgb; 256] {
        let from_gradient = |gradient: colorous::Gradient, shade: usize| gradient.eval_rational(shade, 256).as_array();
        std::array::from_fn(|shade| {
            let level = shade as u8;
            match (self, lut) {
                (Self::File, Some(lut)) => [lut[shade], lut[256 + shade], lut[512 + shade]],
                (Self::File | Self::Grey, _) => [level; 3],
                (Self::Red, _) => [level, 0, 0],
                (Self::Green, _) => [0, level, 0],
                (Self::Blue, _) => [0, 0, level],
                (Self::Cyan, _) => [0, level, level],
                (Self::Magenta, _) => [level, 0, level],
                (Self::Yellow, _) => [level, level, 0],
                (Self::Viridis, _) => from_gradient(colorous::VIRIDIS, shade),
                (Self::Inferno, _) => from_gradient(colorous::INFERNO, shade),
                (Self::Diverging, _) => from_gradient(colorous::RED_BLUE, 255 - shade),
            }
        })
    }
}

/// The screen, a figure and the clipboard all take a channel's colours from this.
#[derive(Clone, PartialEq)]
pub struct Palette {
    pub window: DisplayWindow,
    pub stretch: Stretch,
    pub colours: [Rgb; 256],
}

impl Palette {
    /// None for a missing value.
    pub fn colour(&self, value: f64) -> Option<Rgb> {
        let DisplayWindow { black, white, inverted } = self.window;
        // A window of no width is a threshold, with its own value grey.
        let fraction = if black == white && value == black { 0.5 } else { (value - black) / (white - black) };
        let fraction = self.stretch.apply(fraction.clamp(0.0, 1.0));
        let shade = (255.0 * if inverted { 1.0 - fraction } else { fraction } + 0.5) as u8;
        value.is_finite().then_some(self.colours[usize::from(shade)])
    }

    pub fn is_grey(&self) -> bool {
        self.colours.iter().all(|[red, green, blue]| red == green && green == blue)
    }
}

/// The channels' colours add up, as their light would. None where every channel is missing.
pub fn blend(palettes: &[Palette], value_in: impl Fn(usize) -> f64) -> Option<Rgb> {
    let mut total: Option<Rgb> = None;
    for (index, palette) in palettes.iter().enumerate() {
        if let Some(colour) = palette.colour(value_in(index)) {
            let earlier = total.unwrap_or_default();
            total = Some([0, 1, 2].map(|part| earlier[part].saturating_add(colour[part])));
        }
    }
    total
}

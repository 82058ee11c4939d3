/// What a file says of the microscope. Each channel's wavelength is with its `Channel`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Optics {
    /// The objective's numerical aperture.
    pub aperture: Option<f64>,
    /// The refractive index of the objective's immersion.
    pub index: Option<f64>,
}

impl Optics {
    /// The usual refractive index of an immersion, by a name such as "Oil" or "Water dipping".
    pub fn index_of_immersion(name: &str) -> Option<f64> {
        let name = name.to_lowercase();
        let indices =
            [("silicon", 1.406), ("oil", 1.515), ("water", 1.333), ("glyc", 1.47), ("air", 1.0), ("dry", 1.0)];
        indices.into_iter().find(|(word, _)| name.contains(word)).map(|(_, index)| index)
    }
}

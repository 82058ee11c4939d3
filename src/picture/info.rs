use super::{Axis, Extent, Metadata, PagePosition, Placement, Plane, SampleType};

/// All that is known of an image without its pixels.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    pub extent: Extent,
    pub sample_type: SampleType,
    pub metadata: Metadata,
}

impl Info {
    pub fn new(extent: Extent, sample_type: SampleType) -> Self {
        Self { extent, sample_type, metadata: Metadata::default() }
    }

    pub fn of_plane(plane: &Plane) -> Self {
        Self::new(plane.size().into(), plane.sample_type())
    }

    /// Makes this describe the image that `placement` gives.
    pub fn follow(&mut self, placement: Placement) {
        if placement != Placement::unmoved(self.extent) {
            self.metadata.follow(placement);
            self.extent = placement.to;
        }
    }

    /// Whether it has several pages along Z that are not known to be slices.
    pub fn has_unnamed_axis(&self) -> bool {
        !self.metadata.z_is_depth && self.extent.along(Axis::Z) > 1
    }

    /// The page at this place in its file's order.
    pub fn page_at(&self, mut index: usize) -> PagePosition {
        let mut page = PagePosition::default();
        for &axis in self.metadata.page_order.0.iter().rev() {
            page = page.with(axis, index % self.extent.along(axis));
            index /= self.extent.along(axis);
        }
        page
    }

    /// The place of a page in its file's order.
    pub fn index_of(&self, page: PagePosition) -> usize {
        self.metadata.page_order.0.iter().fold(0, |index, &axis| index * self.extent.along(axis) + page.along(axis))
    }

    /// The axes that it has, in the order of memory: X, Y and those with several pages.
    pub fn axes(&self) -> Vec<Axis> {
        let is_present = |axis: &Axis| self.extent.along(*axis) > 1 || matches!(axis, Axis::X | Axis::Y);
        Axis::ALL.into_iter().filter(is_present).collect()
    }

    /// The unnamed axis is `I`.
    pub fn letter_of(&self, axis: Axis) -> char {
        if axis == Axis::Z && self.has_unnamed_axis() { 'I' } else { axis.letter() }
    }

    /// What one place along an axis is called.
    pub fn noun_of(&self, axis: Axis) -> &'static str {
        if axis == Axis::Z && self.has_unnamed_axis() { "page" } else { axis.noun() }
    }

    pub fn row_bytes(&self) -> usize {
        self.extent.along(Axis::X) * self.sample_type.bytes()
    }

    pub fn page_bytes(&self) -> usize {
        self.row_bytes() * self.extent.along(Axis::Y)
    }

    /// The axes that have several pages, the slowest in the file first.
    pub fn page_axes(&self) -> Vec<Axis> {
        self.metadata.page_order.0.into_iter().filter(|&axis| self.extent.along(axis) > 1).collect()
    }
}

use crate::picture::{Extent, Info, SampleType, Size};

/// What a step knows of its input while it is being fitted.
pub struct Input<'a> {
    /// Its type is the one that the recipe would give if it ended here.
    pub info: &'a Info,
    /// Of a page.
    pub size: Size,
    /// The type that holds its values between the steps.
    pub sample_type: SampleType,
    /// Of the recipe's own input. An axis that an earlier step cut to one place is still there.
    pub first_extent: Extent,
    pub first_type: SampleType,
}

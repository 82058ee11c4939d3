//! Medians by sorting networks, with a program for each radius.

use std::ops::Range;

use super::kernels::kernel_file;
use super::sorting_network::SortingNetwork;
use super::{Kernels, Schedule};
use crate::picture::SampleType;

/// A larger network overflows a GPU's registers, and takes a CPU's compiler several seconds.
pub fn largest_radius(schedule: &Schedule) -> usize {
    schedule.pick(6, 10)
}

fn lanes_on_cpu(schedule: &Schedule, input: SampleType) -> usize {
    if input.is_integer() { 16 } else { schedule.register_lanes }
}

/// For a file that uses `kernels/median.h`.
fn sorting_rows(file: &'static str, radius: usize, schedule: &Schedule, block: [usize; 2]) -> Kernels {
    let side = 2 * radius + 1;
    Kernels::stencil(&[kernel_file!("median.h"), file], radius, schedule, block)
        .define_code("SORT_ROW", &SortingNetwork::new(&vec![1; side]).code(0..side))
}

pub fn kernels_across_pages(radius: usize, pages: usize, schedule: &Schedule, input: SampleType) -> Kernels {
    let side = 2 * radius + 1;
    let middle = pages * side * side / 2;
    // A GPU holds every value of each lane's box in a register.
    let lanes = schedule.pick(if middle < 16 { 4 } else { 2 }, lanes_on_cpu(schedule, input));
    sorting_rows(kernel_file!("median_box.cl"), radius, schedule, [lanes, 1])
        .with_page_table()
        .define("PAGES", pages)
        .define_code("MERGE_TO_MIDDLE", &SortingNetwork::new(&vec![side; pages * side]).code(middle..middle + 1))
}

pub fn kernels(radius: usize, schedule: &Schedule, input: SampleType) -> Kernels {
    let side = 2 * radius + 1;
    let lanes = lanes_on_cpu(schedule, input);
    let kernels = |file, block| sorting_rows(file, radius, schedule, block);
    let [for_2, for_4, for_8] = [2, 4, 8].map(|outputs| candidates(side, outputs));
    let sharing_pairs = |kernels: Kernels| {
        kernels.define_code("CANDIDATES_FOR_2", &SortingNetwork::new(&vec![side; side - 1]).code(for_2.clone()))
    };
    if radius <= schedule.pick(3, 2) {
        let on_gpu = match (radius, schedule.spills_easily) {
            (1, _) | (2, false) => [4, 16],
            (2, true) | (_, false) => [2, 4],
            (_, true) => [2, 2],
        };
        return sharing_pairs(kernels(kernel_file!("median_network.cl"), schedule.pick(on_gpu, [lanes, 4])));
    }
    if schedule.spills_easily {
        return sharing_pairs(kernels(kernel_file!("median_lanes.cl"), [2, 2]).define("LANE_BY_LANE", 1));
    }
    let narrowed = |pairs: usize, before: &Range<usize>, after: &Range<usize>| {
        SortingNetwork::new(&[vec![2 * side; pairs], vec![before.len()]].concat())
            .code(after.start - before.start..after.end - before.start)
    };
    kernels(kernel_file!("median_tree.cl"), schedule.pick([2, 32], [lanes, 64]))
        .define_code("MERGE_PAIR", &SortingNetwork::new(&[side; 2]).code(0..2 * side))
        .define_code("CANDIDATES_FOR_2", &narrowed(1, &for_4, &for_2))
        .define_code("CANDIDATES_FOR_4", &narrowed(2, &for_8, &for_4))
        .define_code("CANDIDATES_FOR_8", &SortingNetwork::new(&vec![2 * side; radius - 3]).code(for_8))
}

/// So many outputs, one above the other, have some rows in common. These are the ranks there that a median can have.
fn candidates(side: usize, outputs: usize) -> Range<usize> {
    let common = (side + 1).saturating_sub(outputs) * side;
    let middle = side * side / 2;
    middle.saturating_sub(side * side - common)..common.min(middle + 1)
}

//! Batcher's odd-even merges for any lengths, as straight code for a kernel.

use std::ops::Range;

/// Sorts an array `v` that is made of sorted runs.
pub struct SortingNetwork {
    exchanges: Vec<[usize; 2]>,
    /// Where the values end up, the least first.
    sorted: Vec<usize>,
}

impl SortingNetwork {
    pub fn new(runs: usize, run_length: usize) -> Self {
        let mut network = Self { exchanges: Vec::new(), sorted: Vec::new() };
        network.sorted = network.sort(&Vec::from_iter(0..runs * run_length), run_length);
        network
    }

    /// Statements that leave the values of these ranks in `found`.
    pub fn code(&self, ranks: Range<usize>) -> String {
        let exchanges = self.exchanges.iter().map(|[low, high]| format!("order(v, {low}, {high}); "));
        let results =
            self.sorted[ranks].iter().enumerate().map(|(rank, place)| format!("found[{rank}] = v[{place}]; "));
        exchanges.chain(results).collect()
    }

    /// It pairs runs from the start, so that windows two rows apart have merges in common.
    fn sort(&mut self, places: &[usize], run_length: usize) -> Vec<usize> {
        if places.len() == run_length {
            return places.into();
        }
        let (first, second) = places.split_at((places.len() / run_length).next_power_of_two() / 2 * run_length);
        let halves = [first, second].map(|half| self.sort(half, run_length));
        self.merge(halves)
    }

    fn merge(&mut self, runs: [Vec<usize>; 2]) -> Vec<usize> {
        match [&runs[0][..], &runs[1][..]] {
            [[], only] | [only, []] => return only.into(),
            [&[low], &[high]] => {
                self.exchanges.push([low, high]);
                return vec![low, high];
            }
            _ => {}
        }
        let every_other = |from: usize| runs.each_ref().map(|run| run.iter().copied().skip(from).step_by(2).collect());
        let [even, odd] = [0, 1].map(|from| self.merge(every_other(from)));
        let merged: Vec<usize> =
            (0..even.len()).flat_map(|index| [even.get(index), odd.get(index)]).flatten().copied().collect();
        self.exchanges.extend(merged[1..].as_chunks().0);
        merged
    }
}

//! Batcher's odd-even merges for any lengths, as straight code for a kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Merges sorted runs. Their values are numbered through.
pub struct SortingNetwork {
    /// For each value, its run and its place in that.
    sources: Vec<(usize, usize)>,
    exchanges: Vec<[usize; 2]>,
    /// Where the values end up, the least first.
    sorted: Vec<usize>,
}

impl SortingNetwork {
    pub fn new(run_lengths: &[usize]) -> Self {
        let mut network = Self { sources: Vec::new(), exchanges: Vec::new(), sorted: Vec::new() };
        network.sorted = network.sort(run_lengths, 0..run_lengths.len());
        network
    }

    /// Statements that read `runs`, and leave the values of these ranks in `found`. Each value is read as late and
    /// written as early as can be, since a compiler would keep it in a register meanwhile.
    pub fn code(&self, ranks: Range<usize>) -> String {
        let mut is_needed = vec![false; self.sources.len()];
        let mut results: BTreeMap<usize, usize> = self.sorted[ranks].iter().copied().zip(0..).collect();
        let write = |place: usize, rank: usize| (vec![place], format!("found[{rank}] = v{place}; "));
        // Each statement with the values that it reads, the last one first.
        let mut backwards = Vec::new();
        for &[low, high] in self.exchanges.iter().rev() {
            let written = backwards.len();
            for place in [low, high] {
                if let Some(rank) = results.remove(&place) {
                    backwards.push(write(place, rank));
                }
            }
            if backwards.len() > written || is_needed[low] || is_needed[high] {
                is_needed[low] = true;
                is_needed[high] = true;
                backwards.push((vec![low, high], format!("ORDER(v{low}, v{high}) ")));
            }
        }
        backwards.extend(results.into_iter().map(|(place, rank)| write(place, rank)));

        let mut code = String::new();
        let mut were_read = BTreeSet::new();
        for (places, statement) in backwards.into_iter().rev() {
            for place in places {
                if were_read.insert(place) {
                    let (run, index) = self.sources[place];
                    code += &format!("Sorted v{place} = runs[{run}][{index}]; ");
                }
            }
            code += &statement;
        }
        code
    }

    /// It pairs runs from the start, so that windows two rows apart have merges in common.
    fn sort(&mut self, lengths: &[usize], runs: Range<usize>) -> Vec<usize> {
        if runs.len() <= 1 {
            let first = self.sources.len();
            self.sources.extend(runs.flat_map(|run| (0..lengths[run]).map(move |index| (run, index))));
            return (first..self.sources.len()).collect();
        }
        let cut = runs.start + runs.len().next_power_of_two() / 2;
        let halves = [runs.start..cut, cut..runs.end].map(|half| self.sort(lengths, half));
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

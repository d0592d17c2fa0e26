//! Work on many items at once.

use rayon::prelude::*;

use super::item::Item;

/// Runs `work` on each item and its position, on all cores if there are enough items to pay for the threads.
pub fn map_items<'i, 'a, T: Send>(items: &'i [Item<'a>], work: impl Fn(usize, &'i Item<'a>) -> T + Sync) -> Vec<T> {
    const WORTH_THREADS: usize = 500;
    let work = |(at, item)| work(at, item);
    if items.len() < WORTH_THREADS {
        items.iter().enumerate().map(work).collect()
    } else {
        items.par_iter().enumerate().map(work).collect()
    }
}

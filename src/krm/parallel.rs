//! Work on many items at once.

use rayon::prelude::*;

use super::item::Item;

/// Fewer items than this are worked on by one thread.
pub const WORTH_THREADS: usize = 500;
/// The most items that one thread takes on at a time. Left to itself, rayon gives a thread up to a quarter of them,
/// and the others then wait while it finishes.
const SHARE: usize = 32;

/// Runs `work` on each item and its position, on all cores if there are enough items to pay for the threads.
pub fn map_items<'i, 'a, T: Send>(items: &'i [Item<'a>], work: impl Fn(usize, &'i Item<'a>) -> T + Sync) -> Vec<T> {
    let work = |(at, item)| work(at, item);
    if items.len() < WORTH_THREADS {
        items.iter().enumerate().map(work).collect()
    } else {
        items.par_iter().with_max_len(SHARE).enumerate().map(work).collect()
    }
}

pub fn any_item<'a>(items: &[Item<'a>], test: impl Fn(&Item<'a>) -> bool + Sync) -> bool {
    if items.len() < WORTH_THREADS { items.iter().any(test) } else { items.par_iter().with_max_len(SHARE).any(&test) }
}

/// As `map_items`, for edits. Each item is given its own one of `inputs`.
pub fn edit_items<'a, I: Send, T: Send>(
    items: &mut [Item<'a>],
    inputs: Vec<I>,
    work: impl Fn(&mut Item<'a>, I) -> T + Sync,
) -> Vec<T> {
    let work = |(item, input)| work(item, input);
    if items.len() < WORTH_THREADS {
        items.iter_mut().zip(inputs).map(work).collect()
    } else {
        items.par_iter_mut().with_max_len(SHARE).zip(inputs).map(work).collect()
    }
}

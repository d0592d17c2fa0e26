//! Keeps the process within the memory that the system grants it, since a failed allocation ends it with no message.

use std::cell::Cell;
use std::sync::OnceLock;

/// Left for what is allocated between two checks, and for what the allocator holds unused.
const SPARE_SHARE: usize = 8;

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("this input needs more memory than the limit of {0} MiB that is set for the process")]
pub struct Exhausted(usize);

thread_local! {
    static ADMITS_ALL: Cell<bool> = const { Cell::new(false) };
}

/// For work that has no way to report a refusal. If the memory does run out, the process ends.
pub fn admitting_all<T>(work: impl FnOnce() -> T) -> T {
    let before = ADMITS_ALL.replace(true);
    let result = work();
    ADMITS_ALL.set(before);
    result
}

/// Fails if `bytes` more wouldn't fit. It asks the system, so it is for large steps, or one in many small ones.
pub fn admit(bytes: usize) -> Result<(), Exhausted> {
    match limit().filter(|_| !ADMITS_ALL.get()) {
        Some(limit) if used().saturating_add(bytes) > limit - limit / SPARE_SHARE => Err(Exhausted(limit >> 20)),
        _ => Ok(()),
    }
}

/// Checks now and then as `list` grows: that it can double, and what its members have taken meanwhile.
pub fn admit_growth<T>(list: &Vec<T>) -> Result<(), Exhausted> {
    const STRIDE: usize = 1 << 14;
    if list.is_empty() || !list.len().is_multiple_of(STRIDE) {
        return Ok(());
    }
    admit(list.len() * size_of::<T>() * if list.len() == list.capacity() { 3 } else { 1 })
}

/// The least of `ulimit` and a container's. Only Linux tells.
pub fn limit() -> Option<usize> {
    static LIMIT: OnceLock<Option<usize>> = OnceLock::new();
    *LIMIT.get_or_init(read_limit)
}

fn read_limit() -> Option<usize> {
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let soft =
        limits.lines().filter_map(|line| line.strip_prefix("Max data size").or(line.strip_prefix("Max address space")));
    let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
    soft.chain([&*container]).filter_map(|text| text.split_whitespace().next()?.parse().ok()).min()
}

pub fn used() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse::<usize>().ok());
    kibibytes.unwrap_or(0) << 10
}

//! The value of a flag that sets a timeout.

use std::time::Duration;

/// A bare number counts as seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    parsed
        .ok()
        .filter(|duration| !duration.is_zero() && duration.as_secs() <= 86_400)
        .ok_or("write a time of up to a day, such as 500ms, 30s or 2m")
}

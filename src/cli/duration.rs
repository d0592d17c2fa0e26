//! The value of a flag that sets a timeout.

use std::time::Duration;

/// A bare number counts as seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    match text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text)) {
        Ok(duration) if !duration.is_zero() && duration.as_secs() <= 86_400 => Ok(duration),
        _ => Err("write a time of up to a day, such as 500ms, 30s or 2m"),
    }
}

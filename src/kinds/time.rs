//! Times as a server reads them: RFC 3339, with any offset.

use std::time::UNIX_EPOCH;

/// Microseconds since 1970. None if `text` is no time.
pub fn instant(text: &str) -> Option<i128> {
    let (time, zone) = text.split_at_checked(text.len().saturating_sub(6)).unwrap_or((text, ""));
    let (in_utc, minutes_east) = match zone.as_bytes() {
        [sign @ (b'+' | b'-'), b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9'] => {
            let minutes = zone[1..3].parse::<i128>().ok()? * 60 + zone[4..].parse::<i128>().ok()?;
            (format!("{time}Z"), if *sign == b'+' { minutes } else { -minutes })
        }
        _ => (text.to_owned(), 0),
    };
    // The parser starts at 1970, and Go writes its zero time as the year 1. The calendar repeats every 400 years.
    let year: u16 = in_utc.get(..4)?.parse().ok()?;
    let shifted = humantime::parse_rfc3339(&format!("{}{}", 2000 + year % 400, &in_utc[4..])).ok()?;
    let seconds_shifted = (5 - i128::from(year / 400)) * 146_097 * 86_400;
    let micros = i128::try_from(shifted.duration_since(UNIX_EPOCH).ok()?.as_micros()).ok()?;
    Some(micros - (seconds_shifted + minutes_east * 60) * 1_000_000)
}

#[cfg(test)]
mod tests {
    use super::instant;

    #[test]
    fn offsets_and_early_years_count() {
        assert_eq!(instant("1970-01-01T01:00:01+01:00"), Some(1_000_000));
        assert_eq!(instant("2030-01-31T12:00:00Z"), instant("2030-01-31T06:30:00-05:30"));
        assert!(instant("0001-01-01T00:00:00Z").unwrap() < 0);
        assert_eq!(["2030-01-31", "2030-02-30T00:00:00Z", "é"].map(instant), [None; 3]);
    }
}

//! Times as a server reads them: RFC 3339, with any offset.

use jiff::civil::date;
use jiff::fmt::temporal::Pieces;

/// Microseconds since 1970. None if `text` is no time.
pub fn instant(text: &str) -> Option<i128> {
    // A server takes any number of digits after the point, and jiff only nine.
    let (up_to_point, rest) = text.split_at_checked("2030-01-31T12:00:00.".len())?;
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let text = &[up_to_point, &rest[..digits.min(9)], &rest[digits..]].concat();
    // A `jiff::Timestamp` can't hold the last day of the year 9999, which is often written for "never".
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time()?);
    let offset = pieces.to_numeric_offset()?;

    // jiff also reads other forms of ISO 8601, which a server refuses.
    let after_seconds = text.strip_prefix(&local.strftime("%Y-%m-%dT%H:%M:%S").to_string())?;
    let zone = after_seconds.trim_start_matches(|letter| matches!(letter, '.' | ',' | '0'..='9'));
    if !matches!(zone.as_bytes(), b"Z" | [b'+' | b'-', _, _, b':', _, _]) {
        return None;
    }
    let since_1970 = local.duration_since(date(1970, 1, 1).into()) - offset.duration_since(jiff::tz::Offset::UTC);
    Some(since_1970.as_nanos().div_euclid(1000))
}

#[cfg(test)]
mod tests {
    use super::instant;

    #[test]
    fn offsets_and_the_first_and_last_years_count() {
        assert_eq!(instant("1970-01-01T01:00:01.5+01:00"), Some(1_500_000));
        assert_eq!(instant("1970-01-01T00:00:00.1234567891Z"), Some(123_456));
        assert_eq!(instant("2030-01-31T12:00:00Z"), instant("2030-01-31T06:30:00-05:30"));
        assert_eq!(instant("0001-01-01T00:00:00Z"), Some(-62_135_596_800_000_000));
        assert_eq!(instant("9999-12-31T23:59:59Z"), Some(253_402_300_799_000_000));
    }

    #[test]
    fn what_a_server_refuses_is_no_time() {
        for text in [
            "2030-01-31",
            "2030-02-30T00:00:00Z",
            "2030-01-31T12:00:00",
            "2030-01-31 12:00:00Z",
            "2030-01-31t12:00:00z",
            "2030-01-31T12:00Z",
            "20300131T120000Z",
            "2030-01-31T23:59:60Z",
            "2030-01-31T12:00:00+01",
            "2030-01-31T12:00:00+0100",
            "2030-01-31T12:00:00Z[UTC]",
            "é",
        ] {
            assert_eq!(instant(text), None, "{text}");
        }
    }
}

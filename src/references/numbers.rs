//! Numbers from text.

use crate::yaml::Value;

/// What JavaScript's `Number` accepts, less the empty string and infinity. Whole numbers stay exact.
pub fn number(text: &str) -> Option<Value> {
    let text = text.trim();
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if let Some((start, digits)) = text.split_at_checked(2)
            && start.eq_ignore_ascii_case(prefix)
            && !digits.starts_with(['+', '-'])
        {
            return i64::from_str_radix(digits, radix).ok().map(Value::from);
        }
    }
    // Rounding a whole number would change it.
    let is_whole = text.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit());
    let float = || text.parse::<f64>().ok().filter(|number| number.is_finite() && !is_whole).map(Value::from_float);
    text.parse::<i64>().ok().map(Value::from).or_else(float)
}

/// Whether this is one number in decimal and another in octal, as YAML would read it: `0644` is 644 or 420.
pub fn is_ambiguous(text: &str) -> bool {
    let digits = text.trim().trim_start_matches(['+', '-']);
    digits.starts_with('0') && u64::from_str_radix(digits, 8).is_ok_and(|octal| digits.parse() != Ok(octal))
}

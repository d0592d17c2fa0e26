//! Kubernetes quantities: `500m`, `0.5`, `1Gi`, `1e3`.

use crate::yaml::Node;

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// The digits, without their sign, and what follows them.
fn split(text: &str) -> (&str, &str) {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()))
}

/// Whether a server reads `text` as a quantity, however large.
pub fn is_quantity(text: &str) -> bool {
    let (number, suffix) = split(text);
    let is_exponent = suffix.strip_prefix(['e', 'E']).is_some_and(|exponent| exponent.parse::<i64>().is_ok());
    number.parse::<f64>().is_ok()
        && (is_exponent || BINARY_SUFFIXES.contains(&suffix) || DECIMAL_SUFFIXES.contains(&suffix))
}

/// The amount in billionths, rounded up as a server does. None for anything else, or if it is absurdly large.
pub fn nanos(node: &Node) -> Option<i128> {
    let text = node.scalar_text()?;
    let (number, suffix) = split(&text);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let binary = BINARY_SUFFIXES.iter().position(|known| *known == suffix);
    let exponent = match DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        Some(step) => 3 * step as i32 - 9,
        None if binary.is_some() => 0,
        None => suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into(),
    };
    let digits: u128 = [whole, fraction].concat().parse().ok()?;
    let scaled = digits.checked_mul(binary.map_or(1, |step| 1 << (10 * (step + 1))))?;
    let shift = exponent + 9 - i32::try_from(fraction.len()).ok()?;
    let power = 10_u128.checked_pow(shift.unsigned_abs())?;
    let amount = i128::try_from(if shift >= 0 { scaled.checked_mul(power)? } else { scaled.div_ceil(power) }).ok()?;
    Some(if text.starts_with('-') { -amount } else { amount })
}

#[cfg(test)]
mod tests {
    use crate::yaml::parse_value;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        let nanos = |text| super::nanos(&parse_value(text).unwrap());
        for (left, right) in [("0.5", "500m"), ("1Gi", "1024Mi"), ("'1e3'", "1k"), ("1.5Ki", "1536"), ("0.1n", "1n")] {
            assert_eq!(nanos(left).unwrap(), nanos(right).unwrap(), "{left}");
        }
        assert!(nanos("1G") < nanos("1Gi"));
        assert_eq!(["web", "1.2.3", "Gi", "1x", "'1e999'"].map(nanos), [None; 5]);
    }
}

//! Joins a data key that SOPS has split among key groups, by Shamir's scheme over the field of AES.

/// Each share is a polynomial's values for the key's bytes, and then one byte that says where they were taken.
pub fn join(shares: &[Vec<u8>]) -> Option<Vec<u8>> {
    let points: Vec<(&u8, &[u8])> = shares.iter().map(|share| share.split_last()).collect::<Option<_>>()?;
    let mut key = vec![0; points.first()?.1.len()];
    for &(&x, values) in &points {
        let others = points.iter().map(|(other, _)| **other).filter(|other| *other != x);
        let weight = others.fold(1, |weight, other| multiply(weight, multiply(other, inverse(other ^ x))));
        for (byte, value) in key.iter_mut().zip(values) {
            *byte ^= multiply(*value, weight);
        }
    }
    Some(key)
}

fn multiply(left: u8, right: u8) -> u8 {
    (0..8).rev().fold(0, |product: u8, bit| (product << 1) ^ ((product >> 7) * 0x1b) ^ (((right >> bit) & 1) * left))
}

/// In a field of 256 elements, that is the 254th power.
fn inverse(element: u8) -> u8 {
    (0..254).fold(1, |power, _| multiply(power, element))
}

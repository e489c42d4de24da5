//! Exact quantities: `1Gi` equals `1024Mi`, and no float is involved.

use std::fmt;

use crate::json::{Json, Shape};

/// Thousandths, rounded up, as the API server stores them in a resource list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Kubernetes caps a quantity at the largest `int64`.
const MAX_MILLI: u128 = i64::MAX as u128 * 1000;

impl Quantity {
    pub fn read(field: Json<'_>) -> Option<Self> {
        // TidbCluster v1.0 wrote an unset quantity as an empty string.
        if field.shape() == Shape::Text && field.scalar().is_empty() {
            return None;
        }
        let is_scalar = matches!(field.shape(), Shape::Text | Shape::Number);
        let parsed = is_scalar.then(|| Self::parse(field.scalar())).flatten();
        parsed.or_else(|| field.reject("a quantity such as 500m or 10Gi"))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let digits_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, suffix) = unsigned.split_at(digits_end.unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.len() + fraction.len() == 0 || fraction.contains('.') {
            return None;
        }
        let (twos, tens) = scale(suffix)?;

        // Digits past the 19th only decide the rounding, and dropping them leaves room for `Ei`.
        let (mut mantissa, mut tens, mut inexact) = (0_u128, tens + 3 - fraction.len() as i64, false);
        for digit in whole.bytes().chain(fraction.bytes()) {
            if mantissa < 10_u128.pow(18) {
                mantissa = mantissa * 10 + u128::from(digit - b'0');
            } else {
                tens += 1;
                inexact |= digit != b'0';
            }
        }
        let scaled = (mantissa + u128::from(inexact)) << twos;
        let power = 10_u128.saturating_pow(tens.unsigned_abs().min(64) as u32);
        let milli = if tens >= 0 { scaled.saturating_mul(power) } else { scaled.div_ceil(power) };
        let milli = milli.min(MAX_MILLI) as i128;
        Some(Self(if text.starts_with('-') { -milli } else { milli }))
    }

    pub fn milli(self) -> i64 {
        self.0.clamp(0, i64::MAX.into()) as i64
    }

    /// Whole units, rounded up.
    pub fn units(self) -> i64 {
        (self.0.max(0) as u128).div_ceil(1000) as i64
    }
}

/// A suffix as powers of two and of ten.
fn scale(suffix: &str) -> Option<(u32, i64)> {
    if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
        return Some((10 * (index as u32 + 1), 0));
    }
    if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
        return Some((0, 3 * index as i64 - 9));
    }
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()))
}

/// Shows a size as it would be written in a manifest, rounded down if that would be long.
#[derive(Clone, Copy)]
pub struct Bytes(pub i64);

impl fmt::Display for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let binary = || (1..7).zip(BINARY).map(|(power, suffix)| (1_i64 << (10 * power), suffix));
        let decimal = (1..7).zip(&DECIMAL[4..]).map(|(power, &suffix)| (1000_i64.pow(power), suffix));
        let is_exact = |&(unit, _): &(i64, &str)| self.0 % unit == 0 && (1..10_000).contains(&(self.0 / unit));
        let exact = binary().chain(decimal).filter(is_exact).max();
        match exact.or_else(|| binary().rfind(|(unit, _)| self.0 / unit >= 10)) {
            Some((unit, suffix)) => write!(out, "{}{suffix}", self.0 / unit),
            None => write!(out, "{}", self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_notation_exactly() {
        for (text, milli) in [
            ("1", 1000_i128),
            ("0.5", 500),
            (".5", 500),
            ("5.", 5000),
            ("+100m", 100),
            ("1n", 1),
            ("1Gi", 1000 << 30),
            ("1024Mi", 1000 << 30),
            ("1.5Gi", 1500 << 30),
            ("1Ei", 1000 << 60),
            ("1E", 10_i128.pow(21)),
            ("4e9", 4 * 10_i128.pow(12)),
            ("1E-2", 10),
            ("9007199254740993", 9_007_199_254_740_993_000),
            ("1e2000000000", MAX_MILLI as i128),
            ("1e-2000000000", 1),
            ("0e2000000000", 0),
            ("1.0000000000000000000000001", 1001),
            ("-1", -1000),
        ] {
            assert_eq!(Quantity::parse(text), Some(Quantity(milli)), "{text}");
        }
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in ["", "Gi", "10GB", "10gi", "1K", "1.2.3", "1e", "1 Gi", "--1", "1e1.5", "٣"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }

    #[test]
    fn shows_sizes_as_people_write_them() {
        for text in ["10Gi", "1951Mi", "100G", "1Ti", "5", "0"] {
            assert_eq!(Bytes(Quantity::parse(text).unwrap().units()).to_string(), text);
        }
        assert_eq!(Bytes((15 << 30) + 12345).to_string(), "15Gi");
    }
}

//! Number literals, which keep every digit as the engines do.

use smol_str::SmolStr;

/// A number as it is written, in HCL or JSON. `1`, `1.0` and `10e-1` are equal.
#[derive(Debug, Clone)]
pub(crate) struct Number(SmolStr);

/// `digits` times ten to the `exponent`, with no zeros at either end of `digits`.
#[derive(Default, PartialEq)]
struct Scientific {
    is_negative: bool,
    digits: String,
    exponent: i64,
}

impl Number {
    pub(crate) fn new(digits: &str) -> Self {
        Self(digits.into())
    }

    /// The literal, with its sign, point and exponent.
    pub(crate) fn digits(&self) -> &str {
        &self.0
    }

    /// `None` unless the number is whole and fits.
    pub(crate) fn as_u64(&self) -> Option<u64> {
        match scientific(&self.0)? {
            Scientific { is_negative: true, .. } => None,
            Scientific { digits, .. } if digits.is_empty() => Some(0),
            Scientific { digits, exponent, .. } => {
                let scale = 10_u64.checked_pow(exponent.try_into().ok()?)?;
                digits.parse::<u64>().ok()?.checked_mul(scale)
            }
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || scientific(&self.0).is_some_and(|n| Some(n) == scientific(&other.0))
    }
}

/// `None` if the exponent is out of all proportion.
fn scientific(text: &str) -> Option<Scientific> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole.trim_start_matches('-'), fraction].concat();
    let digits = all.trim_matches('0').to_owned();
    if digits.is_empty() {
        return Some(Scientific::default());
    }
    let zeros = all.len() - all.trim_end_matches('0').len();
    let shift = i64::try_from(zeros).ok()? - i64::try_from(fraction.len()).ok()?;
    let exponent = exponent.parse::<i64>().ok()?.checked_add(shift)?;
    Some(Scientific { is_negative: text.starts_with('-'), digits, exponent })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_matter() {
        for text in ["10.0", "1e1", "100E-1", "010", "1.e+1"] {
            assert_eq!(Number::new(text), Number::new("10"));
            assert_eq!(Number::new(text).as_u64(), Some(10));
        }
        assert_eq!(Number::new("-0.0").as_u64(), Some(0));
        assert_eq!(["-1", "1.5", "1e20"].map(|text| Number::new(text).as_u64()), [None; 3]);
    }

    #[test]
    fn no_digit_is_lost_silently() {
        assert_ne!(Number::new("9007199254740993"), Number::new("9007199254740992"));
        assert_eq!(Number::new("9007199254740993").as_u64(), Some(9_007_199_254_740_993));
    }
}

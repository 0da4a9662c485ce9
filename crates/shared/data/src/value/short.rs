//! A number that fits a machine word, as nearly all do. Its arithmetic gives what `Decimal`'s does, or gives up.

use std::cmp::Ordering;

use rust_decimal::Decimal;

const DIGITS_MAX: u32 = 18;

#[derive(Clone, Copy, Debug, Default)]
pub struct Short {
    units: i64,
    /// How many of its digits follow the point.
    scale: u32,
}

impl Short {
    /// Takes a JSON number that has few enough digits and no exponent.
    #[inline(always)]
    pub fn read(number: &str) -> Option<Self> {
        let unsigned = number.strip_prefix('-').unwrap_or(number);
        if unsigned.len() > DIGITS_MAX as usize {
            return None;
        }
        let mut units = 0;
        let mut scale = 0;
        for (index, byte) in unsigned.bytes().enumerate() {
            match byte {
                b'0'..=b'9' => units = units * 10 + i64::from(byte - b'0'),
                b'.' => scale = (unsigned.len() - index - 1) as u32,
                _ => return None,
            }
        }
        Some(Self { units: if unsigned.len() < number.len() { -units } else { units }, scale })
    }

    pub fn whole(self) -> Option<i64> {
        let one = 10_i64.pow(self.scale);
        (self.units % one == 0).then_some(self.units / one)
    }

    pub fn negated(self) -> Option<Self> {
        Some(Self { units: self.units.checked_neg()?, ..self })
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Some(Self { units: self.units_at(scale)?.checked_add(other.units_at(scale)?)?, scale })
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Option<Self> {
        let scale = Some(self.scale + other.scale).filter(|&scale| scale <= DIGITS_MAX)?;
        Some(Self { units: self.units.checked_mul(other.units)?, scale })
    }

    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        let scale = self.scale.max(other.scale);
        Some(self.units_at(scale)?.cmp(&other.units_at(scale)?))
    }

    #[inline(always)]
    fn units_at(self, scale: u32) -> Option<i64> {
        (self.scale..scale).try_fold(self.units, |units, _| units.checked_mul(10))
    }
}

impl From<Short> for Decimal {
    fn from(Short { units, scale }: Short) -> Self {
        Self::new(units, scale)
    }
}

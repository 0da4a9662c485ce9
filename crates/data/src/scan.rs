//! Finds the next byte of interest, sixteen at a time. Cells are too short for `memchr` to repay its call.

use wide::u8x16;

const LANES: usize = 16;

/// The place of the first byte from `at` on that `marks` picks, or else the length.
#[inline(always)]
fn find(bytes: &[u8], mut at: usize, marks: impl Fn(u8x16) -> u8x16) -> usize {
    while let Some(block) = bytes[at..].first_chunk::<LANES>() {
        match marks(u8x16::from_array(*block)).to_bitmask() {
            0 => at += LANES,
            found => return at + found.trailing_zeros() as usize,
        }
    }
    let is_marked = |&byte: &u8| marks(u8x16::splat(byte)).to_bitmask() != 0;
    bytes[at..].iter().position(is_marked).map_or(bytes.len(), |found| at + found)
}

/// Whether `marks` picks any byte. A short text fills one block with its two ends, which may overlap.
#[inline(always)]
fn any(bytes: &[u8], marks: impl Fn(u8x16) -> u8x16) -> bool {
    let is_marked = |block: [u8; LANES]| marks(u8x16::from_array(block)).to_bitmask() != 0;
    let (low, high) = if let Some(last) = bytes.last_chunk() {
        return is_marked(*last) || bytes.as_chunks().0.iter().any(|block| is_marked(*block));
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from_le_bytes(*first), u64::from_le_bytes(*last))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let both = u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last));
        (both, both)
    } else {
        return bytes.iter().any(|&byte| is_marked([byte; LANES]));
    };
    is_marked((u128::from(high) << 64 | u128::from(low)).to_le_bytes())
}

#[inline(always)]
fn is(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn is_control(block: u8x16) -> u8x16 {
    block.min(u8x16::splat(0x1f)).simd_eq(block)
}

/// What cannot stand bare in a JSON string: a quote, a backslash or a control character.
#[inline(always)]
fn is_json_special(block: u8x16) -> u8x16 {
    is(block, b'"') | is(block, b'\\') | is_control(block)
}

#[inline(always)]
pub fn json_special(bytes: &[u8], at: usize) -> usize {
    find(bytes, at, is_json_special)
}

/// A quote, a comma, a bracket or a brace.
#[inline(always)]
pub fn json_structure(bytes: &[u8], at: usize) -> usize {
    find(bytes, at, |block| {
        // A bracket is a brace with one bit cleared.
        let braces = block | u8x16::splat(0x20);
        is(block, b'"') | is(block, b',') | is(braces, b'{') | is(braces, b'}')
    })
}

#[inline(always)]
pub fn needs_json_escapes(text: &str) -> bool {
    any(text.as_bytes(), is_json_special)
}

/// For a reader that splits at commas, semicolons or tabs.
#[inline(always)]
pub fn needs_csv_quotes(text: &str) -> bool {
    any(text.as_bytes(), |block| is(block, b'"') | is(block, b',') | is(block, b';') | is_control(block))
}

#[inline(always)]
pub fn either(bytes: &[u8], at: usize, one: u8, other: u8) -> usize {
    find(bytes, at, |block| is(block, one) | is(block, other))
}

/// As `starts_with`, with no call for a prefix as short as a key.
#[inline(always)]
pub fn starts_with(bytes: &[u8], prefix: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    let Some(start) = bytes.get(..prefix.len()) else { return false };
    match prefix.len() {
        1 => start[0] == prefix[0],
        4..8 => same_ends::<4>(start, prefix),
        8..16 => same_ends::<8>(start, prefix),
        _ => start == prefix,
    }
}

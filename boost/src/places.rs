//! Arithmetic on places in a list.

/// Where runs of these `sizes` start, and where the last ends.
pub(crate) fn offsets(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let ends = sizes.into_iter().scan(0, |end, size| Some(*end + size).inspect(|next| *end = *next));
    std::iter::once(0).chain(ends).collect()
}

/// The first of `places` that `is_before` refuses, or their end. It accepts only a prefix of them.
#[inline(always)]
pub(crate) fn partition_point(places: std::ops::Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (places.start, places.end);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_before(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

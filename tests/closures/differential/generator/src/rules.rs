//! The forms of expressions. None panics, and each has one right value, apart from the bits of a NaN that it computes.
//!
//! | In a rule | Stands for |
//! |---|---|
//! | `$T` | The integer type that the rule gives, or any if it gives no integer |
//! | `$S`, `$N`, `$BITS` | The signed and the unsigned type of that width, and the width |
//! | `$U` | Another integer type |
//! | `$F` | The float type that the rule gives, or any if it gives no float |
//! | `$x`, `$y`, `$f`, `$p` | A new expression of `$T`, `$U`, `$F` or `bool` |
//! | `$k`, `$j`, `$g`, `$byte` | A new constant of `$T`, `$U`, `$F` or `u8` |
//! | `$xshift`, `$yshift` | A constant by which `$T` or `$U` may be shifted |
//! | `$xbounds`, `$ybounds` | A narrow range of `$T` or `$U` |
//! | `$shift`, `$compare`, `$operation` | A shift operator, a comparison, or one of `add`, `sub` and `mul` |

/// A family is chosen first, so that a short one is not rare.
pub const INTEGERS: &[&[&str]] =
    &[GUARDED_SHIFTS, BITS, CASTS, WIDENINGS, SELECTS, WRAPPING, CHECKED, ENUMS, ARRAYS, TABLES, LOOPS];

const GUARDED_SHIFTS: &[&str] = &[
    "{ let (x, n) = ($x, $y as u64); if n < $BITS { x $shift n } else { 0 } }",
    "{ let (x, n) = ($x, $y as u64); if n >= $BITS { 0 } else { x $shift (n as u32) } }",
    "{ let (x, n) = ($x, $y); if (n as u128) < $BITS { x $shift n } else { 0 } }",
    "{ let (x, n) = ($x, $y as i64); if (0..$BITS).contains(&n) { x $shift n } else { $k } }",
    "{ let (x, n) = ($x, $y as usize); match n { 0..$BITS => x $shift n, _ => 0 } }",
    "{ let (x, n) = ($x, $y as u64); if n <= $xshift { x $shift n } else { x >> ($BITS - 1) } }",
    "{ let (x, n) = ($x, $y as u64); x.wrapping_shr(n as u32) & ((n < $BITS) as $T).wrapping_neg() }",
    "{ let (x, n) = ($x, $y as u64); x.wrapping_shl(n as u32) * (n / $BITS == 0) as $T }",
    "{ let x = $x; u32::try_from($y).ok().and_then(|n| x.checked_shl(n)).unwrap_or(0) }",
    "$x.checked_shr($y as u32).unwrap_or($k)",
    "$x.unbounded_shl($y as u32)",
    "$x.unbounded_shr($y as u32)",
    "$x $shift ($y as u64).min($BITS - 1)",
];

const BITS: &[&str] = &[
    "$x & $x",
    "$x | $x",
    "$x ^ $x",
    "!$x",
    "$x & $k",
    "$x $shift $xshift",
    "($x & $k) $shift $xshift",
    "($x $shift $xshift) & $k",
    "($x << $xshift) >> $xshift",
    "($x << $xshift) | ($x as $N >> $xshift) as $T",
    "{ let mask = $k; ($x & mask) | ($x & !mask) }",
    "$x.wrapping_shl($y as u32)",
    "$x.wrapping_shr($y as u32)",
    "$x.rotate_left($y as u32)",
    "$x.rotate_right($xshift)",
    "$x.swap_bytes()",
    "$x.reverse_bits()",
    "$y.count_ones() as $T",
    "$y.leading_zeros() as $T",
    "$y.trailing_zeros() as $T",
];

const CASTS: &[&str] = &[
    "$y as $T",
    "$x as $U as $T",
    "$p as $T",
    "($p as $T).wrapping_neg()",
    "$f as $T",
    "$f as $U as $T",
    "$T::try_from($y).unwrap_or($k)",
    "(-$F::from_bits($y as _)).to_bits() as $T",
    "$F::from_bits($y as _).abs().to_bits() as $T",
    "$F::from_bits($y as _).copysign($F::from_bits($y as _)).to_bits() as $T",
    "$F::from_bits($y as _).total_cmp(&$F::from_bits($y as _)) as $T",
];

const WIDENINGS: &[&str] = &[
    "($y << $yshift) as $T",
    "($y.clamp($ybounds) << $yshift) as $T",
    "($y.clamp($ybounds) << $yshift) as $T",
    "$y.clamp($ybounds).wrapping_$operation($j) as $T",
    "$y.clamp($ybounds).wrapping_mul($y.clamp($ybounds)) as $T",
    "($y as $T) << $xshift",
    "($y as $T).wrapping_mul($y as $T)",
    "($y as $T).wrapping_mul($k).wrapping_add($x)",
    "($y as $T).wrapping_$operation($y as $T) >> $xshift",
    "(($x as i128).wrapping_mul($x as i128) >> ($BITS % 128)) as $T",
];

const SELECTS: &[&str] = &[
    "if $p { $x } else { $x }",
    "if $p { $x } else { 0 }",
    "if $p { $k } else { $k }",
    "{ let (x, y) = ($x, $x); if x $compare y { x.wrapping_sub(y) } else { y } }",
    "$x.wrapping_mul(if $p { 1 } else { $x.wrapping_add(1) })",
    "$x.wrapping_add(if $p { 0 } else { $x.wrapping_mul($x) })",
    "$x.min($x)",
    "$x.max($x)",
    "$x.min($k).max($k)",
    "($x as $S).max($x as $S) as $T",
    "($x as $N).min($x as $N) as $T",
    "$x.clamp($xbounds)",
    "$x.max($x.wrapping_neg()).max($x)",
    "$x.min($x.wrapping_$operation($x)).min($x.wrapping_neg())",
    "($x as $S).signum() as $T",
    "$x.cmp(&$x) as $T",
];

const WRAPPING: &[&str] = &[
    "$x.wrapping_$operation($x)",
    "$x.wrapping_$operation($k)",
    "$k.wrapping_sub($x)",
    "$x.wrapping_neg()",
    "($x as $S).wrapping_abs() as $T",
    "$x.abs_diff($x) as $T",
    "$x.midpoint($x)",
    "$x.wrapping_div($x | 1)",
    "$x.wrapping_rem($x | 1)",
    "$x.wrapping_pow($y as u32 % 5)",
];

const CHECKED: &[&str] = &[
    "$x.checked_$operation($x).unwrap_or($x)",
    "$x.checked_$operation($k).unwrap_or($k)",
    "$x.saturating_$operation($x)",
    "$x.saturating_$operation($k)",
    "{ let (x, carry) = $x.overflowing_$operation($x); x.wrapping_add(carry as $T) }",
    "$x.checked_div($k).unwrap_or($k)",
    "$x.checked_rem($k).unwrap_or($k)",
    "$x.checked_rem_euclid($x).unwrap_or($k)",
    "$x.checked_div_euclid($k).unwrap_or($k)",
    "$x.checked_neg().unwrap_or($k)",
    "($x as $S).saturating_abs() as $T",
    "$y.checked_ilog2().map_or($k, |log| log as $T)",
];

const ENUMS: &[&str] = &[
    "$p.then_some($x).xor($p.then_some($x)).unwrap_or($k)",
    "match if $p { Ok($x) } else { Err($y) } { Ok(x) => x, Err(y) => !y as $T }",
    "std::num::NonZero::new($x).map_or($k, |x| x.get() >> 1)",
    "char::from_u32($y as u32).map_or($k, |letter| letter.to_ascii_uppercase() as $T)",
    "$x.partial_cmp(&$x).max($f.partial_cmp(&$f)).map_or($k, |order| order as $T)",
    "match $y as u8 % 7 { 0 => $k, 1 => $k, 2 | 5 => $k, 3 => $k, 4 => $k, _ => $k }",
    "match $y { 0 => $x, 1 | 3 | 8 | 31 | 63 => $k, 64..=100 => $x, _ => $k }",
    "[Level::Least, Level::Below, Level::Zero, Level::Greatest][$y as usize % 4] as $T",
    "match Shape::of($y as u8, $x, $y) { Shape::One(x) => x, Shape::Two(y, x) => x ^ y as $T, _ => $k }",
    "match [Shape::Flag($p), Shape::Two($y, $x), Shape::Empty][$y as usize % 3] { \
        Shape::Flag(flag) => flag as $T, Shape::Two(y, x) => x.wrapping_sub(y as $T), _ => $k }",
    "Shape::of($y as u8, $x, $j).cmp(&Shape::of($y as u8, $k, $y)) as $T",
];

const ARRAYS: &[&str] = &[
    "[$x, $x, $k][$y as usize % 3]",
    "[$j, $j, $j, $j, $j][$y as usize % 5] as $T",
    "[$x, $k, $k].get($y as usize).copied().unwrap_or($k)",
    "{ let mut all = [$y; 4]; all[$y as usize % 4] = $y; all[$y as usize % 4] as $T }",
    "{ let mut all = [$x, $x, $k, $k]; all.swap($y as usize % 4, 1); all[0].wrapping_sub(all[1]) }",
    "$y.to_le_bytes()[$y as usize % size_of::<$U>()] as i8 as $T",
    "{ let mut bytes = $x.to_be_bytes(); bytes[$xshift / 8] = $y as u8; $T::from_le_bytes(bytes) }",
    "{ let other = $y as u8; $T::from_le_bytes($x.to_le_bytes().map(|byte| byte.saturating_$operation(other))) }",
    "{ let mut bytes = $x.to_le_bytes(); bytes.copy_within($xshift / 8.., 0); $T::from_le_bytes(bytes) }",
    "($y as u32).to_le_bytes().iter().fold($k, |sum, &byte| sum.wrapping_$operation(byte as i8 as $T))",
    "[$y, $y, $j].cmp(&[$y, $j, $j]) as $T",
];

/// LLVM merges the reads of neighbouring items, and moves parts of an index into the address.
const TABLES: &[&str] = &[
    "{ let [p, q, r, s] = &<$U>::TABLE.rows[$y as usize % 64]; (p $compare q) as $T ^ ((r $compare s) as $T) << 1 }",
    "{ let [p, q, r, s] = &<$U>::TABLE.rows[$y as usize % 64]; (p.cmp(s) as $T).wrapping_$operation(*q.max(r) as $T) }",
    "{ let [p, q, r, s] = &<$T>::TABLE.rows[$y as usize % 64]; p.saturating_$operation(*q) ^ r.abs_diff(*s) as $T }",
    "<$U>::TABLE.rows[$y as usize % 64].iter().fold($x, |sum, &item| sum.wrapping_$operation(item as $T) ^ $k)",
    "<$T>::at($y as u8 ^ $byte)",
    "<$T>::at(($y as u8 & $byte).wrapping_add($byte) ^ $byte)",
    "{ let i = $y as u8 & $byte; <$T>::at(i).wrapping_sub(<$T>::at(i.wrapping_add($byte))) }",
    "{ let i = $y as u8 % 32; <$T>::at(40 - i).wrapping_sub(<$T>::at(($byte).wrapping_add(40).wrapping_sub(i))) }",
    "{ let mut rows = [[$j; 4], [$y, $y, $j, $j]]; rows[$y as usize % 2][$y as usize % 4] = $y; \
        let [p, q, r, s] = &rows[$y as usize % 2]; if p $compare q { *r as $T } else { *s as $T } }",
];

const LOOPS: &[&str] = &[
    "{ let (mut x, other) = ($x, $x); for _ in 0..$y as u8 % 5 { x = x.wrapping_$operation(other) ^ $k } x }",
    "{ let (mut x, first) = ($x, $y as u64); for step in 0..$y as u64 % 4 { \
        let n = first.wrapping_add(step); x ^= if n < $BITS { $k $shift n } else { 0 } } x }",
    "{ let (mut x, mut rest) = ($x, $y as u16); while rest != 0 { x = x.rotate_left(3) ^ rest as $T; rest >>= 3 } x }",
    "{ let (mut x, first, items) = ($x, $y as u8 as usize, <$U>::TABLE.rows.as_flattened()); \
        for at in first..(first + $y as usize % 9).min(256) { \
            let item = items[at]; if item $compare $j { break } x = x.wrapping_$operation(item as $T) } x }",
    "{ let (mut x, mut state) = ($x, $y as u8); for at in $y as u8 % 16..$y as u8 % 32 { match (u8::at(at) ^ $byte, state) { \
        (7 | 99, _) => break, (40..=90, 3..) => state = state.wrapping_$operation($byte), (200.., _) => continue, \
        (byte, _) if byte $compare state => x ^= $k, (byte, _) => state ^= byte } x = x.wrapping_add(state as $T) } x }",
    "{ let (mut x, end) = ($x, $y as u32 as usize); let (start, limit) = (end.saturating_sub($y as usize % 7), $y as usize); \
        for at in start..end { if at $compare limit { x = x.rotate_left(1) } else { x ^= (at >> 2) as $T } } x }",
    "{ let (mut x, mut at, end) = ($x, $y as i32, ($y as i32).min(1 << 30)); \
        while at < end { x = x.wrapping_$operation(at as $T).rotate_left(1); at += 1 << 27 } x }",
    "{ let (mut x, mut last, mask) = ($x, None, $y as u8 % 4); for &item in &<$U>::TABLE.rows.as_flattened()[..$y as usize % 9] { \
        if item as u8 & mask == 0 { if last.is_some_and(|last| last $compare item) { x ^= $k } last = Some(item) } \
        x = x.rotate_left(1) } x }",
];

pub const CONDITIONS: &[&str] = &[
    "$x $compare $x",
    "$x $compare $k",
    "$x $compare 0",
    "$x & $k == 0",
    "$x >> $xshift & 1 == 1",
    "($k..=$k).contains(&$x)",
    "$x.overflowing_$operation($x).1",
    "$U::try_from($x).is_ok()",
    "$f $compare $f",
    "!($f $compare $g)",
    "$f.is_nan()",
    "$f.is_normal()",
    "$p && $p",
    "$p | $p",
    "$p $compare $p",
    "if $p { $p } else { $p }",
];

/// Adding 0 hides which zero `min` or `max` gives.
pub const FLOATS: &[&str] = &[
    "$x as $F",
    "$p as u8 as $F",
    "-($p as i32) as $F",
    "$f as f32 as $F",
    "$f + $f",
    "$f - $f",
    "$f * $f",
    "$f / $f",
    "$f * $g + $f",
    "$f.mul_add($f, $f)",
    "-$f",
    "$f.abs()",
    "$f.sqrt()",
    "$f.floor()",
    "$f.ceil()",
    "$f.round()",
    "$f.round_ties_even()",
    "$f.fract()",
    "$f.signum()",
    "$f.copysign($x as $F)",
    "$f.min($f) + 0.0",
    "$f.max($f) + 0.0",
    "$f.clamp(0.0, 1.0)",
    "{ let (x, y) = ($f, $f); if x $compare y { x } else { y } }",
    "if $p { $f } else { $g }",
];

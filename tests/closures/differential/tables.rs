//! A constant table of each integer type, for closures that read memory.

/// It is aligned, so that a GPU can read a row at once.
#[repr(align(16))]
pub struct Table<T> {
    pub rows: [[T; 4]; 64],
}

pub trait Tabled: Copy + 'static {
    const TABLE: &Table<Self>;

    #[inline]
    fn at(index: u8) -> Self {
        Self::TABLE.rows.as_flattened()[usize::from(index)]
    }
}

macro_rules! tables {
    ($($type:ty)*) => {$(
        impl Tabled for $type {
            const TABLE: &Table<Self> = &{
                let (mut rows, mut index, mut bits) = ([[0; 4]; 64], 0, 1u128);
                while index < 256 {
                    bits = bits.wrapping_mul(0x2545_f491_4f6c_dd1d_9e37_79b9_7f4a_7c15);
                    rows[index / 4][index % 4] = bits.rotate_left(64) as $type;
                    index += 1;
                }
                Table { rows }
            };
        }
    )*};
}

tables!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128);

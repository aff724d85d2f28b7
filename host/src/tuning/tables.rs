//! The launch shapes. The first row that covers a launch gives its shape.
//!
//! | Column | Meaning |
//! |---|---|
//! | GPUs | Compute capabilities from `GENERATIONS`, or `[]` for all. A GPU counts as the newest that it is or follows |
//! | item | The most bytes of an item |
//! | KiB | The most input for each multiprocessor |
//! | threads | In a block |
//! | bytes | Of items, that a thread takes at once |
//! | resident | Blocks that must fit on a multiprocessor, which sets their registers. 0 leaves it to the assembler |
//!
//! **Only what a row gives capability 90 is measured**, on an H100. For all others it is unmeasured: it is chosen to fit
//! their shared memory and registers, which `.ci/check-spills` checks. `benches/sweep.rs` prints rows for your GPU.

use super::choice::{Data, Row, Table};

const ANY: usize = usize::MAX;

macro_rules! tables {
    ($($(#[$doc:meta])* $table:ident $name:literal, try $candidates:tt {
        $($gpus:tt, $item:expr, $kib:expr => $threads:expr, $bytes:expr, $resident:expr;)*
    })*) => {
        $($(#[$doc])*
        pub(crate) struct $table;

        impl Table for $table {
            const DATA: Data = Data {
                name: $name,
                rows: &[$(Row { capabilities: &$gpus, item_bytes: $item, kib: $kib, block: [$threads, $bytes], resident: $resident }),*],
                candidates: &$candidates,
            };
        })*

        #[cfg(any(test, feature = "tuning"))]
        pub(super) const ALL: &[Data] = &[$($table::DATA),*];
    };
}

tables! {
    Apply "apply", try [[256, 16, 0], [128, 16, 0], [512, 16, 0], [128, 32, 0], [256, 32, 0]] {
        // GPUs     item KiB    threads bytes resident
        [],         ANY, ANY => 256,    16,   0;
    }

    /// Left open, the assembler saves registers for blocks that are never launched, by issuing fewer loads at once.
    /// Large results need more registers than a large block leaves them, and longer strips to repay their shuffles.
    Reduce "reduce", try [[512, 64, 2], [256, 64, 4], [1024, 64, 1], [512, 32, 2]] {
        [90],       32,  ANY => 512,    64,   2;
        [],         16,  ANY => 512,    64,   2;
        [],         32,  ANY => 512,    64,   1;
        [],         64,  ANY => 256,    256,  1;
        [],         ANY, ANY => 128,    64,   0;
    }

    /// A warp has one row in flight, so it needs many warps.
    ApplyReduce "apply_reduce", try [[256, 16, 0], [384, 16, 0], [512, 16, 0]] {
        [],         32,  ANY => 256,    16,   0;
        [],         ANY, ANY => 128,    16,   0;
    }

    /// A lane has its bytes in flight.
    ReduceChunks "reduce_chunks", try [[128, 64, 0], [256, 64, 4], [256, 32, 0]] {
        [90],       32,  ANY => 256,    64,   0;
        [],         8,   ANY => 256,    64,   3;
        [],         32,  ANY => 256,    64,   0;
        [],         ANY, ANY => 128,    64,   0;
    }

    /// A thread holds one item at a time. Left open, the assembler would load only a small part of it at once.
    ReduceLarge "reduce_large", try [] {
        [],         ANY, ANY => 128,    0,    2;
    }

    /// Short inputs get small tiles, since a thread's own chain of steps decides their time. For long ones, resident
    /// is what shared memory holds: told of that, the assembler spends the spare registers on issuing loads at once.
    Scan "scan", try [[192, 256, 4], [192, 256, 2], [128, 256, 6], [128, 256, 3], [416, 128, 2], [256, 32, 4]] {
        [],         8,   16  => 256,    32,   4;
        [90, 100],  3,   ANY => 192,    256,  5;
        [90, 100],  8,   ANY => 192,    256,  4;
        [80],       8,   ANY => 192,    256,  3;
        [86, 120],  8,   ANY => 192,    256,  2;
        [75],       8,   ANY => 192,    256,  1;
        [],         ANY, ANY => 192,    256,  0;
    }

    /// No row may depend on the input's length, which would change how a chunk is grouped.
    ScanChunks "scan_chunks", try [[256, 128, 4], [128, 256, 6], [128, 128, 8]] {
        [90, 100],  8,   ANY => 256,    128,  4;
        [],         8,   ANY => 256,    128,  1;
        [],         ANY, ANY => 256,    128,  0;
    }

    /// The launch halves the bytes where a tile would not fit twice, or would leave multiprocessors idle.
    Filter "filter", try [[288, 256, 3], [192, 256, 4], [192, 256, 2], [384, 128, 2], [256, 32, 0]] {
        [],         8,   16  => 256,    32,   0;
        [90],       32,  ANY => 288,    256,  3;
        [75],       ANY, ANY => 288,    256,  1;
        [],         ANY, ANY => 288,    256,  2;
    }

    /// A warp takes a stretch: both launches of a filter that marks its items first, and a spread.
    Stretches "stretches", try [] {
        [],         ANY, ANY => 128,    0,    0;
    }

    /// A filter whose source holds each item's neighbour, which takes more registers.
    Dedup "dedup", try [[288, 256, 4], [288, 256, 2], [128, 256, 6], [256, 32, 0]] {
        [],         8,   16  => 256,    32,   0;
        [90, 100],  ANY, ANY => 288,    256,  4;
        [75],       ANY, ANY => 288,    256,  1;
        [],         ANY, ANY => 288,    256,  2;
    }

    ReduceRuns "reduce_runs", try [[192, 256, 4], [192, 256, 2], [128, 256, 6], [128, 256, 3], [384, 128, 2]] {
        [90, 100],  3,   ANY => 192,    256,  5;
        [90, 100],  8,   ANY => 192,    256,  4;
        [80],       8,   ANY => 192,    256,  3;
        [],         8,   ANY => 192,    256,  1;
        [],         ANY, ANY => 192,    256,  0;
    }

    ReduceSegments "reduce_segments", try [[128, 128, 0], [256, 128, 0], [256, 64, 0]] {
        [90],       ANY, ANY => 128,    128,  0;
        [],         8,   ANY => 128,    128,  4;
        [],         ANY, ANY => 128,    128,  0;
    }

    /// A lane has its bytes in flight.
    ReduceGroups "reduce_groups", try [] {
        [],         ANY, ANY => 128,    256,  0;
    }

    /// Each thread also has a fold for every group in shared memory, which leaves room for few.
    ReduceFewGroups "reduce_few_groups", try [[128, 64, 3], [128, 160, 3]] {
        [90],       ANY, ANY => 128,    160,  2;
        [],         ANY, ANY => 128,    160,  0;
    }

    /// A thread holds its bytes of a row while the row is folded. It takes about 32 items to repay its work for each row.
    ZipFold "zip_fold", try [[256, 128, 3], [128, 128, 6]] {
        [90],       4,   ANY => 128,    128,  5;
        [],         4,   ANY => 128,    128,  1;
        [90],       8,   ANY => 128,    256,  4;
        [],         8,   ANY => 128,    256,  1;
        [90],       ANY, ANY => 128,    128,  5;
        [],         ANY, ANY => 128,    128,  1;
    }

    /// The same for longer rows than that block holds. The more they hold, the less often blocks wait for each other.
    ZipFoldLong "zip_fold_long", try [[512, 256, 1]] {
        [90],       ANY, ANY => 256,    256,  2;
        [],         ANY, ANY => 256,    256,  1;
    }

    /// The same for short rows or columns, of which a thread folds one alone.
    ZipFoldShort "zip_fold_short", try [[256, 32, 0], [128, 64, 0]] {
        [],         4,   ANY => 128,    32,   0;
        [],         ANY, ANY => 256,    32,   0;
    }

    /// The same for columns. Threads are a power of two.
    ZipFoldColumns "zip_fold_columns", try [[256, 128, 4]] {
        [90],       4,   ANY => 256,    64,   6;
        [],         ANY, ANY => 256,    64,   0;
    }

    /// The same for taller columns than that block holds a warp's width of.
    ZipFoldTall "zip_fold_tall", try [[512, 128, 2]] {
        [90],       4,   ANY => 1024,   128,  1;
        [],         ANY, ANY => 512,    128,  1;
    }

    /// A lane holds its bytes of a row while it offers them.
    TopSegments "top_segments", try [] {
        [],         ANY, ANY => 128,    128,  0;
    }

    /// A lane holds its bytes of several rows.
    TopRows "top_rows", try [] {
        [],         ANY, ANY => 64,     128,  0;
    }

    /// A lane holds its bytes of a chunk.
    TopShortChunks "top_short_chunks", try [] {
        [],         ANY, ANY => 128,    64,   0;
    }

    /// The scan of what segments leave at the edges of tiles. Those are few, so small tiles spread them over more blocks.
    Seams "seams", try [] {
        [90],       8,   ANY => 128,    16,   8;
        [],         8,   ANY => 128,    16,   4;
        [],         ANY, ANY => 128,    16,   0;
    }

    /// This and the next three are measured on an H200.
    ///
    /// The bytes are those of a patch's centres. Threads are a power of two.
    Stencil "stencil", try [[256, 64, 0], [64, 64, 0], [128, 128, 0], [128, 32, 0]] {
        [],         ANY, ANY => 128,    64,   0;
    }

    /// Threads are a power of two.
    Transpose "transpose", try [[256, 64, 0], [512, 64, 0], [512, 32, 0]] {
        [],         2,   ANY => 256,    64,   0;
        [90],       4,   ANY => 512,    64,   0;
        [],         4,   ANY => 512,    64,   1;
        [],         ANY, ANY => 256,    64,   0;
    }

    /// Threads are a power of two.
    ReduceColumns "reduce_columns", try [[256, 128, 3], [512, 64, 2]] {
        [90],       32,  ANY => 512,    128,  2;
        [],         32,  ANY => 512,    128,  1;
        [],         128, ANY => 256,    128,  0;
        [],         ANY, ANY => 32,     128,  0;
    }

    /// Threads are a power of two.
    ScanColumns "scan_columns", try [[512, 64, 1], [256, 128, 2]] {
        [90],       16,  ANY => 512,    64,   2;
        [],         16,  ANY => 512,    64,   1;
        [],         128, ANY => 128,    64,   0;
        [],         ANY, ANY => 32,     64,   0;
    }

    /// A thread has its bytes in flight. Lines may be few, so small blocks spread them over the multiprocessors.
    Walk "walk", try [] {
        [],         ANY, ANY => 64,     128,  0;
    }

    /// The kernel fixes its threads and their bytes.
    PairRows "pair_rows", try [] {
        [90],       4,   ANY => 256,    256,  2;
        [],         ANY, ANY => 256,    256,  1;
    }

    /// Also the counts of digits for a radix sort or selection.
    ScanWaves "scan_waves", try [] {
        [90],       ANY, ANY => 512,    16,   3;
        [],         ANY, ANY => 512,    16,   0;
    }

    SelectDigit "select_digit", try [] {
        [],         ANY, ANY => 1024,   64,   0;
    }

    /// For segments that mostly get a block each.
    SelectInShort "select_in_short", try [] {
        [],         ANY, ANY => 128,    64,   0;
    }

    Histogram "histogram", try [] {
        [],         ANY, ANY => 1024,   64,   0;
    }

    AddToBins "add_to_bins", try [[512, 64, 0]] {
        [],         ANY, ANY => 1024,   64,   0;
    }

    /// An item is a key with its value. Large tiles write long stretches for each digit, which memory takes much faster.
    /// They need many items to keep every multiprocessor busy, and more shared memory than some GPUs have.
    RadixSort "radix_sort", try [[512, 256, 1], [512, 160, 1], [512, 64, 2], [512, 64, 1], [256, 96, 2]] {
        [90],       2,   48  => 512,    64,   2;
        [90],       2,   ANY => 512,    256,  1;
        [90],       4,   96  => 512,    64,   2;
        [90],       4,   ANY => 512,    256,  1;
        [90],       ANY, 128 => 512,    64,   2;
        [90],       ANY, ANY => 512,    256,  1;
        [],         ANY, ANY => 512,    64,   1;
    }

    /// A block sorts one segment. Each warp has counters to clear and add up in each pass, so short segments get few.
    RadixInBlock "radix_in_block", try [] {
        [],         ANY, ANY => 128,    0,    0;
    }

    /// The same for longer segments, of which shared memory holds few.
    RadixInLargeBlock "radix_in_large_block", try [] {
        [],         ANY, ANY => 512,    0,    0;
    }

    /// The first step of a merge sort. Threads are a power of two.
    SortTiles "sort_tiles", try [[256, 132, 0], [512, 116, 0], [128, 132, 0]] {
        [90],       ANY, ANY => 256,    132,  0;
        [],         8,   ANY => 256,    132,  2;
        [],         ANY, ANY => 256,    132,  0;
    }

    /// A whole sort in one block.
    ShortSort "short_sort", try [] {
        [],         ANY, ANY => 1024,   44,   0;
    }

    /// The same for still fewer items.
    RankSort "rank_sort", try [] {
        [],         ANY, ANY => 1024,   24,   0;
    }

    /// A thread ranks one key.
    RankBytes "rank_bytes", try [] {
        [],         ANY, ANY => 1024,   0,    0;
    }

    /// A warp finds the rank of one key.
    SortFew "sort_few", try [] {
        [],         ANY, ANY => 512,    64,   0;
    }

    /// A lane holds its bytes of a segment in registers.
    SortShortSegments "sort_short_segments", try [] {
        [90],       ANY, ANY => 64,     128,  12;
        [],         ANY, ANY => 64,     128,  0;
    }

    Merge "merge", try [[256, 116, 0], [256, 68, 0], [512, 68, 0]] {
        [],         ANY, ANY => 256,    116,  0;
    }

    /// The search for where a merge's tiles start. A thread takes one tile, and no bytes.
    SplitLists "split_lists", try [] {
        [],         ANY, ANY => 64,     0,    0;
    }

    SetOperation "set_operation", try [[256, 92, 0], [256, 68, 0], [256, 116, 0], [128, 92, 0]] {
        [],         ANY, ANY => 256,    92,   0;
    }
}

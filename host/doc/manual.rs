//! The manual, with a module for each page of the repository's `docs` folder. These modules hold no code.
//!
//! Start with [set-up](setup), the [tutorial] and the [guide]. The [glossary] defines Warpline's own words.

/// Makes a module of each page, whose examples thereby run as doctests.
macro_rules! pages {
    ($($(#[$attribute:meta])* $module:ident: $file:literal, $summary:literal;)*) => {$(
        #[doc = concat!($summary, "\n")]
        #[doc = include_str!(concat!("../../docs/", $file))]
        #[doc = concat!("\n<script>", include_str!("page_links.js"), "</script>")]
        $(#[$attribute])*
        pub mod $module {}
    )*};
}

pages! {
    setup: "setup.md", "Installing Warpline, faster builds, and what works.";
    tutorial: "tutorial.md", "Six programs, from a first chain to a real job.";
    guide: "guide.md", "Devices, chains, streams and errors.";
    glossary: "glossary.md", "The words that the manual and the source use.";
    fast_programs: "fast-programs.md", "Which step fits which job, and what it costs.";
    rows: "rows.md", "Walks along lines, moving whole rows, and pairs of rows.";
    texts: "texts.md", "Strings, lists, casts and bitmaps.";
    maps: "maps.md", "Hash maps, sets and joins.";
    writing: "writing.md", "Vectors that closures fill by index, and atomics.";
    loops: "loops.md", "Record and replay, pinned memory and streaming.";
    closures: "closures.md", "What a closure may do, and what the build refuses.";
    math: "math.md", "The float functions and their errors.";
    from_thrust: "from-thrust.md", "The counterpart of each name in Thrust and CUB.";
    sorting: "sorting.md", "Sorts, quantiles, searches, histograms and random numbers.";
    kernels: "kernels.md", "Writing a kernel by hand.";
    building_on_warpline: "building-on-warpline.md", "A library's own types as tables and inputs.";
    // The examples of this page are fragments, and need a GPU.
    #[cfg(not(doctest))]
    interop: "interop.md", "Sharing memory and streams with other libraries.";
    // This crate cannot use the crates that these three pages describe. Those crates run the pages' examples.
    #[cfg(not(doctest))]
    ranks: "ranks.md", "One job on several GPUs and machines.";
    #[cfg(not(doctest))]
    arrow: "arrow.md", "Arrow's columns on the device.";
    #[cfg(not(doctest))]
    candle: "candle.md", "Chains, sorts and sampling on candle's tensors.";
    boosting: "boosting.md", "The program that trains gradient-boosted trees.";
    // This crate cannot use the library that the page describes.
    #[cfg(not(doctest))]
    boosting_library: "boosting-library.md", "The library behind that program.";
    performance: "performance.md", "Measured speeds, and how they were measured.";
    architecture: "architecture.md", "How Warpline works inside.";
    compile_step: "compile-step.md", "How closures become PTX.";
    extending: "extending.md", "Adding to Warpline, and tuning it.";
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}

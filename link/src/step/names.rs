//! The symbols that the step shares with the device crate and with its own IR, and readable names for others.

pub const DECLARE_KERNEL: &str = "warpline_declare_kernel";
pub const GUARD: &str = "warpline_guard";
pub const FAIL: &str = "warpline_fail";
pub const CAN_FAIL: &str = "warpline_can_fail";
pub const ARCHITECTURE: &str = "warpline_architecture";
pub const WEIGH: &str = "warpline_weigh";
pub const FIELDS: &str = "warpline_fields";
pub const GENERATION: &str = "warpline_generation";
pub const SHARED: &str = "warpline_shared";
/// Starts the symbol of every function in the device crate's `math`.
pub const MATH: &str = "warpline_math_";
/// Starts those of them that few arguments reach, and that are never inlined.
pub const RARE: &str = "warpline_math_rare_";
/// Starts those that several functions share, and that stay calls until equal ones have been merged.
pub const PART: &str = "warpline_math_part_";
/// Is in the mangled name of each instance of `warpline_device::launch::entry`.
const ENTRY: &str = "15warpline_device6launch5entry";

/// Stands where the ways out of a guard meet, for as long as one of them is a failure.
pub const GUARD_END: &str = "warpline.guard_end";

// See `support.ll`.
pub const PANIC: &str = "warpline.panic";
pub const OVERFLOW: &str = "warpline.overflow";
pub const GLOBAL: &str = "warpline.global";
pub const GPU: &str = "warpline.gpu";
pub const DESCRIBE: &str = "warpline.describe";
pub const ORDER: &str = "warpline.order";

/// A symbol as it is written in Rust.
pub fn demangle(symbol: &str) -> String {
    // LLVM tells copies of a symbol apart by a number after a dot, or after `.llvm.` across codegen units.
    let symbol = symbol.split(".llvm.").next().unwrap_or(symbol);
    let symbol =
        symbol.rsplit_once('.').filter(|(_, copy)| copy.parse::<u32>().is_ok()).map_or(symbol, |(name, _)| name);
    // In a module for NVPTX the number has no dot, and the name itself may end in digits.
    let mut ends = (symbol.trim_end_matches(|letter: char| letter.is_ascii_digit()).len()..=symbol.len()).rev();
    let demangled = ends.find_map(|end| rustc_demangle::try_demangle(&symbol[..end]).ok());
    demangled.map_or_else(|| symbol.into(), |name| format!("{name:#}"))
}

/// Whether a symbol is a kernel's function, and not one that only mentions such a function in its name.
pub fn is_entry(symbol: &str) -> bool {
    let is_instance = |rest: &str| rest.is_empty() || rest.starts_with("::<") && rest.ends_with('>');
    symbol.contains(ENTRY) && demangle(symbol).strip_prefix("warpline_device::launch::entry").is_some_and(is_instance)
}

/// Whether a symbol of the standard library is `core`'s, or a method of a primitive type.
pub fn is_of_core(symbol: &str) -> bool {
    let name = demangle(symbol);
    let owner = name.trim_start_matches(['<', '&', '*']).trim_start_matches("mut ");
    owner.starts_with("core::")
        || name.starts_with('<') && !["std::", "alloc::"].iter().any(|host| owner.starts_with(host))
}

/// The functions, outside Warpline's own crates, whose closures are part of the type `kernel`.
pub fn closure_owners(kernel: &str) -> Vec<String> {
    let mut owners = Vec::new();
    // An arrow closes no bracket.
    let kernel = kernel.replace("->", "");
    for (end, _) in kernel.match_indices("::{{closure}}") {
        // Walk back to the start of the path, leaving out generic arguments.
        let (mut path, mut depth) = (Vec::new(), 0);
        for letter in kernel[..end].chars().rev() {
            match letter {
                '>' => depth += 1,
                '<' if depth > 0 => depth -= 1,
                _ if depth > 0 => {}
                _ if letter.is_alphanumeric() || "_:{}".contains(letter) => path.push(letter),
                _ => break,
            }
        }
        let path = path.iter().rev().collect::<String>().replace("::{{closure}}", "");
        let is_ours = ["warpline::", "warpline_device::", "::"].iter().any(|start| path.starts_with(start));
        if !is_ours && !owners.contains(&path) {
            owners.push(path);
        }
    }
    owners
}

/// A type's name without the paths of Warpline's own modules.
pub fn without_modules(name: &str) -> String {
    let is_break = |letter: char| !letter.is_alphanumeric() && !"_:{}".contains(letter);
    let is_ours = |path: &str| path.starts_with("warpline::") || path.starts_with("warpline_device::");
    let pieces = name.split_inclusive(is_break);
    pieces.map(|piece| piece.rsplit("::").next().filter(|_| is_ours(piece)).unwrap_or(piece)).collect()
}

/// What profilers call a kernel: its type, the function that holds its first closure, and part of its key.
pub fn entry(kernel: &str, key: [u64; 2]) -> String {
    let kind = kernel.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    let owner = closure_owners(kernel).into_iter().next().unwrap_or_default();
    let owner: Vec<_> = owner.split("::").filter(|part| !part.is_empty()).collect();
    let digits = format!("{:08x}", key[0] as u32);
    let words = [&["warpline", kind], &owner[owner.len().saturating_sub(2)..], &[&digits]].concat();
    words.join("_").replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = "warpline_device::kernels::Reduce<a::Map<f32, stats::größe::mean<fn() -> u8>::{{closure}}>, \
                          warpline::iter::sum<f32>::{{closure}}, stats::main::{{closure}}::{{closure}}>";

    #[test]
    fn copies_of_a_symbol_have_its_name() {
        for symbol in ["_ZN4half6to_f3217h0123456789abcdefE", "_RNvCs1234_4half6to_f32"] {
            for number in ["", "7", "120", ".7", ".llvm.4711", ".llvm.47117"] {
                assert_eq!(demangle(&format!("{symbol}{number}")), "half::to_f32", "{symbol}{number}");
            }
        }
        assert_eq!(demangle("log10"), "log10");
    }

    #[test]
    fn closures_are_named_by_the_callers_functions() {
        assert_eq!(closure_owners(KERNEL), ["stats::größe::mean", "stats::main"]);
    }

    #[test]
    fn our_modules_are_left_out() {
        assert_eq!(
            without_modules("warpline_device::a::Map<warpline::b::Sum, my::f::{{closure}}>"),
            "Map<Sum, my::f::{{closure}}>"
        );
    }

    #[test]
    fn entries_are_identifiers() {
        assert_eq!(entry(KERNEL, [0x1a2b, 7]), "warpline_Reduce_gr__e_mean_00001a2b");
        assert_eq!(entry("a::Fill<u8>", [1, 2]), "warpline_Fill_00000001");
    }
}

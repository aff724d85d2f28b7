//! Which of the program's functions a launch came from, for the log.
//!
//! The call stack tells who asked for the launch, but lacks functions that were inlined. The names of the closures'
//! types tell who wrote the chain, but a launch may have no closures. So the log uses both.

use std::backtrace::Backtrace;

/// The end of a line of the log, for a launch that is running now. Its closures are part of the type `type_name`.
pub(super) fn describe(type_name: &str) -> String {
    let caller = caller_in(&Backtrace::force_capture().to_string());
    let mut authors = closure_authors(type_name);
    authors.retain(|author| Some(author) != caller.as_ref());
    let mut text = caller.map_or(String::new(), |caller| format!(", from {caller}"));
    if !authors.is_empty() {
        text += &format!(", with closures of {}", authors.join(" and "));
    }
    text
}

/// The program's innermost function in a printed backtrace. A program that was stripped of its symbols has none.
fn caller_in(backtrace: &str) -> Option<String> {
    let symbols = backtrace.lines().filter_map(|line| {
        let (number, symbol) = line.trim_start().split_once(": ")?;
        number.parse::<usize>().is_ok().then_some(symbol)
    });
    symbols.map(function_name).find(|function| is_in_program(function))
}

/// The program's functions that wrote the closures in a type, each once.
fn closure_authors(type_name: &str) -> Vec<String> {
    let mut authors = Vec::new();
    for (end, _) in type_name.match_indices("::{{closure}}") {
        let author = function_name(last_path(&type_name[..end]));
        if is_in_program(&author) && !authors.contains(&author) {
            authors.push(author);
        }
    }
    authors
}

/// The path that `text` ends with, including its generic arguments.
fn last_path(text: &str) -> &str {
    let mut depth = 0;
    for (index, byte) in text.bytes().enumerate().rev() {
        match byte {
            b'>' if !text[..index].ends_with('-') => depth += 1,
            b'<' if depth > 0 => depth -= 1,
            b'<' | b'(' | b'[' | b'&' | b' ' if depth == 0 => return &text[index + 1..],
            _ => {}
        }
    }
    text
}

/// `path` without generic arguments, and without the closures at its end.
fn function_name(path: &str) -> String {
    let mut name = String::new();
    let mut depth = 0;
    for (index, character) in path.char_indices() {
        match character {
            // The `<` that starts `<Type as Trait>::method` opens no arguments.
            '<' if index > 0 => depth += 1,
            '>' if depth > 0 => depth -= usize::from(!path[..index].ends_with('-')),
            _ if depth == 0 => name.push(character),
            _ => {}
        }
    }
    let function = name.split("::{").next().unwrap_or_default();
    function.trim_end_matches(':').replace("::::", "::")
}

/// Whether `function` belongs neither to Warpline nor to the crates that Warpline calls back through.
fn is_in_program(function: &str) -> bool {
    const LIBRARIES: [&str; 7] = ["warpline", "warpline_device", "core", "alloc", "std", "rayon", "rayon_core"];
    let Some((first_crate, _)) = function.trim_start_matches('<').split_once("::") else { return false };
    let is_library_trait = [" as warpline::", " as core::ops::function::"].iter().any(|path| function.contains(path));
    !LIBRARIES.contains(&first_crate) && !is_library_trait
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caller_is_the_first_function_outside_the_libraries() {
        let libraries = "   0: warpline::runtime::trace::report
             at ./host/src/runtime/trace.rs:40:5
   1: <(A,B) as warpline::iter::tuples::Unzip>::unzip_plan
   2: <alloc::boxed::Box<F,A> as core::ops::function::FnOnce<Args>>::call_once
   3: <app::Team as warpline::iter::sortable::Sortable>::sort_items
   4: <warpline::runtime::job::Job>::run::<app::Team, app::main::{closure#0}>
   5: <unknown>
";
        assert_eq!(caller_in(libraries), None);
        for (symbol, caller) in [
            ("app::step::{{closure}}", "app::step"),
            ("app::step::<fn(u8) -> u8>::{closure#1}", "app::step"),
            ("warpline_boost::Trainer<T>::grow", "warpline_boost::Trainer::grow"),
            ("<app::Rounds<T> as core::iter::Iterator>::next", "<app::Rounds as core::iter::Iterator>::next"),
        ] {
            assert_eq!(caller_in(&format!("{libraries}   6: {symbol}\n   7: app::main")).unwrap(), caller);
        }
    }

    #[test]
    fn each_author_of_closures_is_named_once() {
        let kernel = "warpline_device::Apply<(app::blur<fn(u8) -> u8, [u8; 2]>::{{closure}}::{{closure}}, \
            warpline::iter::map<app::main::{{closure}}>::{{closure}}), app::main::{{closure}}, app::Point>";
        assert_eq!(closure_authors(kernel), ["app::blur", "app::main"]);
    }
}

use proc_macro::TokenStream;

/// Another number in each run of the compiler.
#[proc_macro]
pub fn number(_: TokenStream) -> TokenStream {
    (1_000_000_000 + std::process::id()).to_string().parse().unwrap()
}

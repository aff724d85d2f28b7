//! Writes out, lane by lane, the vector intrinsics that the optimiser uses for SVE and for NEON's dot products.
//!
//! LLVM's scalariser does not know them, and its back end for GPUs fails on some. `scalable.rs` has their tests.

use crate::step::llvm::{Builder, Module, Opcode, Value};

/// Every vector of `module` must have a fixed length.
pub fn spell_out(module: &Module) {
    for function in module.functions() {
        let name = function.name();
        let Some(name) = name.strip_prefix("llvm.") else { continue };
        let name = name.trim_start_matches("experimental.").trim_start_matches("vector.");
        for call in function.calls() {
            if let Some(result) = result_of(&name.split('.').collect::<Vec<_>>(), call) {
                call.replace(result);
            }
        }
    }
}

/// Computes the result of `call` again, if the words of its intrinsic's `name` are known.
fn result_of(name: &[&str], call: Value) -> Option<Value> {
    let (builder, ty) = (Builder::before(call), call.ty());
    let lanes: Vec<_> = match name {
        ["vscale", ..] => return Some(ty.constant(1)),
        ["stepvector", ..] => (0..ty.lane_count()).map(|index| ty.scalar().constant(index.into())).collect(),
        ["reverse", ..] => builder.lanes(call.operand(0)).into_iter().rev().collect(),
        // Only the total counts, so a term may go to any of the sums.
        ["partial", "reduce", "add", ..] => {
            let mut sums = builder.lanes(call.operand(0));
            for (index, term) in (0..sums.len()).cycle().zip(builder.lanes(call.operand(1))) {
                sums[index] = builder.combine(Opcode::ADD, sums[index], term);
            }
            sums
        }
        [name, ..] if name.starts_with("interleave") => {
            let parts: Vec<_> = call.arguments().into_iter().map(|part| builder.lanes(part)).collect();
            (0..parts[0].len()).flat_map(|index| parts.iter().map(move |part| part[index])).collect()
        }
        _ => {
            let count = name.first()?.strip_prefix("deinterleave")?.parse().ok()?;
            let lanes = builder.lanes(call.operand(0));
            let part = |first| builder.vector(&lanes[first..].iter().copied().step_by(count).collect::<Vec<_>>());
            return Some(builder.structure(ty, &(0..count).map(part).collect::<Vec<_>>()));
        }
    };
    Some(builder.vector(&lanes))
}

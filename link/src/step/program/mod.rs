//! The code that a program's kernels reach, in one module, with the host's ways taken out.

mod aarch64;
mod gather;
mod half;
mod host_code;
mod lanes;
mod math;
mod panics;
mod scalable;
mod tables;

pub use panics::{Sites, key_locations};

use super::error::Result;
use super::inputs::Inputs;
use super::llvm::{Context, Linkage, Machine, Module};
use super::{kernel, names};

/// The functions that the step supplies.
pub const SUPPLIED: &str = concat!(include_str!("../../instructions.ll"), include_str!("support.ll"));

pub struct Program {
    /// Every definition in it is internal, so that linking takes only what is asked for.
    pub bitcode: Vec<u8>,
    /// The function of each kernel.
    pub roots: Vec<String>,
    pub sites: Sites,
}

impl Program {
    /// A program that `keeps_lines` serves only to say where a refused closure is.
    pub fn gather(inputs: &Inputs, keeps_lines: bool) -> Result<Self> {
        let (context, machine) = (Context::new(), Machine::gpu(kernel::BASE_ARCHITECTURE, kernel::PTX_VERSION)?);
        let module = Module::parse(&context, SUPPLIED)?;
        machine.adopt(&module);
        // Keeps the scalariser off the wide accesses. It goes with the host's attributes.
        module.definitions().into_iter().for_each(|supplied| supplied.add_attributes(&["optnone", "noinline"]));
        let roots = gather::link_reached(&module, inputs, &machine, keeps_lines)?;
        let module = scalable::fix_lengths(module)?;
        lanes::spell_out(&module);
        aarch64::translate(&module, &machine)?;

        // Nothing unwinds on a GPU, and it has no use for the host's SIMD.
        machine.run(&module, "function(lower-invoke,simplifycfg<no-speculate-blocks>,scalarizer<load-store>)")?;
        half::redirect(&module);
        tables::make_absolute(&module);
        host_code::adapt(&module);
        math::redirect(&module);
        let sites = panics::mark(&module);
        machine.run(&module, "function(simplifycfg<no-speculate-blocks>)")?;
        host_code::drop_assumptions(&module);

        // What a kernel's own compilation adds calls to must outlive the removal of dead code.
        let is_kept = |name: String| name == names::DESCRIBE || name.starts_with(gather::ROOT);
        let definitions = || module.symbols().into_iter().filter(|symbol| !symbol.is_declaration());
        definitions().filter(|symbol| !is_kept(symbol.name())).for_each(|symbol| symbol.set_linkage(Linkage::Internal));
        machine.run(&module, "globaldce")?;
        definitions().for_each(|symbol| symbol.set_linkage(Linkage::Internal));
        // The calls that were added have no lines.
        if !keeps_lines {
            module.verify()?;
        }
        Ok(Self { bitcode: module.bitcode(), roots, sites })
    }
}

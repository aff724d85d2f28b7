//! What a kernel declares of itself, and the entry point that is built from it.

use crate::step::error::{Error, Result};
use crate::step::llvm::{Builder, Linkage, Module, Opcode, Place, Value};
use crate::step::names;

/// The name of the kernel's Rust function in its own module.
pub const BODY: &str = "warpline.body";

/// How many blocks must fit on a multiprocessor of this compute capability and up, or 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bound {
    pub architecture: u32,
    pub resident_blocks: u32,
}

pub struct Declaration {
    pub key: [u64; 2],
    pub type_name: String,
    /// Of the parameters, in bytes.
    pub size: u64,
    align: u64,
    threads: u64,
    pub bounds: Vec<Bound>,
}

impl Declaration {
    /// Reads and removes the call of `declare_kernel`.
    pub fn take(module: &Module) -> Result<Self> {
        let calls = module.calls_of(names::DECLARE_KERNEL);
        let declaration = calls.first().and_then(|call| Self::read(&call.arguments()));
        calls.into_iter().for_each(Value::erase);
        declaration.ok_or_else(|| Error::Llvm("a kernel's declaration is not constant".into()))
    }

    fn read(arguments: &[Value]) -> Option<Self> {
        let number = |index: usize| arguments.get(index)?.as_integer();
        let name = arguments.get(7)?.initializer()?.as_bytes()?;
        let bytes = number(5)?.to_le_bytes().into_iter().zip(number(6)?.to_le_bytes());
        let bounds = bytes.map(|(from, blocks)| Bound { architecture: from.into(), resident_blocks: blocks.into() });
        Some(Self {
            key: [number(0)?, number(1)?],
            size: number(2)?,
            align: number(3)?,
            threads: number(4)?,
            bounds: bounds.filter(|bound| bound.architecture != 0).collect(),
            type_name: String::from_utf8_lossy(name.get(..number(8)? as usize)?).into(),
        })
    }

    pub fn entry(&self) -> String {
        names::entry(&self.type_name, self.key)
    }

    /// A bound that gives each thread at least 64 registers, and that the assembler cannot take as a wish to save them.
    pub fn with_room_for_loads(&self, bound: Bound) -> Bound {
        const RESIDENT_THREADS: u64 = 1024;
        let most_blocks = (RESIDENT_THREADS / self.threads) as u32;
        Bound { resident_blocks: bound.resident_blocks.min(most_blocks).max(1), ..bound }
    }

    /// Adds the entry point, which hands the body its parameters where they lie.
    pub fn wrap(&self, module: &Module) {
        let (context, body) = (module.context, module.symbol(BODY).expect("the body is external"));
        let entry = module.add_function(&self.entry(), context.void().function(&[context.pointer(0)]));
        entry.make_kernel();
        entry.add_attributes(&["convergent", "nounwind"]);
        entry.add_text_attribute(Place::Function, "nvvm.maxntid", &self.threads.to_string());
        entry.add_type_attribute(Place::FirstParameter, "byval", context.integer(8).array(self.size));
        entry.add_attribute(Place::FirstParameter, "align", self.align);
        entry.add_attribute(Place::FirstParameter, "readonly", 0);
        entry.add_attribute(Place::FirstParameter, "noalias", 0);
        entry.add_text_attribute(Place::FirstParameter, "nvvm.grid_constant", "");
        // LLVM 20 reads the same from here instead.
        let number = |number| context.integer(32).constant(number);
        module.annotate(entry, "maxntidx", number(self.threads));
        module.annotate(entry, "grid_constant", context.tuple(&[number(1)]));

        let builder = Builder::at_end(entry.add_block());
        builder.call(body, &[entry.parameter(0)]);
        builder.return_void();
        body.set_linkage(Linkage::Internal);
    }

    /// Answers each question for the GPU's number or the launch's generation, with which the parameters start.
    pub fn read_watch(&self, module: &Module) {
        let entry = module.symbol(&self.entry()).expect("it is external");
        for (name, offset, bytes) in [(names::GPU, 0, 2), (names::GENERATION, 4, 4)] {
            for call in module.calls_of(name).into_iter().filter(|call| call.block().function() == entry) {
                let builder = Builder::before(entry.blocks()[0].instructions()[0]);
                let number = builder.load(module.context.integer(8 * bytes), entry.parameter(0), offset, bytes);
                call.replace(builder.cast(Opcode::ZERO_EXTEND, number, call.ty()));
            }
        }
    }

    pub fn bound_thread_index(&self, module: &Module) {
        let range = module.context.tuple(&[0, self.threads].map(|end| module.context.integer(32).constant(end)));
        for call in module.calls_of("llvm.nvvm.read.ptx.sreg.tid.x") {
            call.set_metadata("range", Some(range));
        }
    }
}

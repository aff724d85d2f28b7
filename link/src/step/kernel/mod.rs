//! One kernel's way from the program to PTX.

mod address;
mod bfloat;
mod bytes;
mod casts;
mod conversions;
mod copies;
mod cost;
mod effects;
mod entry;
mod fields;
mod fills;
mod guard;
mod indices;
mod literals;
mod locals;
mod logic;
mod loops;
mod narrow;
mod negations;
mod nests;
mod operator;
mod overlap;
mod pointers;
mod predicate;
mod products;
#[cfg(test)]
mod random_loops;
#[cfg(test)]
mod random_programs;
mod refuse;
#[cfg(test)]
pub mod sample;
mod schedule;
mod shifts;
mod signs;
mod unroll;

use super::cache::{Cache, Slot};
use super::error::{Error, Result};
use super::llvm::{Context, Linkage, Machine, Module, Output};
use super::names;
use super::program::{self, Program};
pub use entry::Bound;
use entry::Declaration;
use std::cell::RefCell;

pub const BASE_ARCHITECTURE: u32 = 75;
const HOPPER: u32 = 90;
/// What the drivers of CUDA 12.0 read.
pub const PTX_VERSION: u32 = 80;
/// Parameters of more than 4 KB came one version later.
const LARGE_PARAMETERS: (u64, u32) = (4096, 81);

/// LLVM's options. [`unroll`] asks for the loops that must go; others go only if they are small.
const OPTIONS: &[&str] = &[
    "-unroll-threshold=600",
    "-pragma-unroll-threshold=100000",
    "-unroll-full-max-count=65",
    "-unroll-max-count=1",
    "-unroll-max-upperbound=64",
    "-unroll-allow-peeling=false",
    // It would move loads and their uses below later checks, where they wait for each other and hold registers.
    "-instcombine-code-sinking=false",
    "-sroa-max-alloca-slices=16384",
    // `add_float` in `instructions.ll` keeps subnormals. LLVM 23 would, by a loop for every sum.
    // Versions that lack an option pass over it.
    "-nvptx-allow-ftz-atomics",
    // What two `&mut` promise holds only for the accesses that happen. LLVM 23 keeps a place in a register over a loop
    // by the promise of one that may not, and so loses writes: `reverse` of part of an array is enough.
    "-enable-scoped-noalias=false",
];

/// A math function of up to this many instructions is inlined.
const SMALL_FUNCTION: usize = 100;

/// Branches stay branches for now: as a `select`, the step of an unoptimised `for` would hide the loop's count.
const INLINE: &str = "cgscc(devirt<4>(inline,function(sroa,early-cse,simplifycfg<no-speculate-blocks>,instcombine,\
                      tailcallelim,simplifycfg<no-speculate-blocks>))),globaldce";
const DROP_UNUSED: &str = "function(instcombine,adce,simplifycfg<no-speculate-blocks>)";
const TIDY: &str = "function(sroa,early-cse<memssa>,instcombine,infer-alignment,simplifycfg)";
const DROP_CHECKS: &str = "function(sroa,sccp,correlated-propagation,constraint-elimination,simplifycfg)";
const FINISH: &str = "always-inline,globaldce,function(reassociate,loop-mssa(licm),gvn,bdce,instcombine,dse,sroa,adce,\
                      infer-alignment,simplifycfg),globaldce";
const NAME_SPACES: &str = "function(infer-address-spaces,early-cse<memssa>,loop-mssa(licm),instcombine)";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Kernel {
    pub key: [u64; 2],
    pub entry: String,
    /// What its closures cost. If it weighs none, what its operator does to each field.
    pub costs: u64,
    pub images: Vec<Image>,
    /// One for each generation of GPUs, oldest first. They only take a line of PTX, so generations share an image.
    pub bounds: Vec<Bound>,
}

impl Kernel {
    /// The number of an image with its bound, for each generation that differs from the one before.
    pub fn versions(&self) -> Vec<(usize, Bound)> {
        let image = |bound: &Bound| self.images.iter().rposition(|image| image.architecture <= bound.architecture);
        let mut versions: Vec<_> = self.bounds.iter().filter_map(|bound| Some((image(bound)?, *bound))).collect();
        versions.dedup_by_key(|(image, bound)| (*image, bound.resident_blocks));
        versions
    }
}

/// A kernel's code for GPUs of one compute capability and up.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    pub architecture: u32,
    pub can_fail: bool,
    pub ptx: String,
}

impl Image {
    /// The module with its bound. `warpline`'s `backend/cuda/image.rs` adds the same line.
    pub fn bounded(&self, resident_blocks: u32) -> String {
        match resident_blocks {
            0 => self.ptx.clone(),
            blocks => self.ptx.replacen("\n.maxntid ", &format!("\n.minnctapersm {blocks}\n.maxntid "), 1),
        }
    }
}

thread_local! {
    /// The type of the kernel that this thread is compiling.
    static CURRENT: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Loads the LLVM in `library`, and sets it up for kernels.
pub fn start(library: &std::path::Path) -> Result<()> {
    super::llvm::load(library)?;
    super::llvm::start(OPTIONS, |message| explain_fatal(message).exit());
    Ok(())
}

/// An error that LLVM could not return, in terms of the kernel that it was working on.
fn explain_fatal(message: String) -> Error {
    match CURRENT.take() {
        kernel if kernel.is_empty() => Error::Llvm(message),
        kernel => refuse::Fault::uncompilable(&message).explain(&kernel, None),
    }
}

pub fn compile(program: &Program, root: &str, cache: Option<&Cache>) -> Result<Kernel> {
    let (context, machine) = (Context::new(), Machine::gpu(BASE_ARCHITECTURE, PTX_VERSION)?);
    let module = extract(program, root, &context, &machine)?;
    let slot = cache.map(|cache| cache.slot(&module.bitcode()));
    if let Some(kernel) = slot.as_ref().and_then(Slot::read) {
        return Ok(kernel);
    }

    let fields = operator::examine_all(&module, &machine)?;
    guard::outline(&module)?;
    machine.run(&module, INLINE)?;
    if bfloat::redirect(&module) {
        machine.run(&module, DROP_UNUSED)?;
    }
    program::key_locations(&module);
    let weighed = cost::weigh_all(&module, &machine)?;
    let costs = weighed.unwrap_or(0);
    guard::lower(&module);
    let declaration = Declaration::take(&module)?;
    CURRENT.set(declaration.type_name.clone());
    declaration.wrap(&module);
    machine.run(&module, "always-inline,globaldce")?;
    locals::forget_old_values(&module, &machine)?;
    machine.run(&module, TIDY)?;
    declaration.bound_thread_index(&module);
    declaration.read_watch(&module);

    let differs_on_hopper = !module.calls_of(names::ARCHITECTURE).is_empty() || bfloat::is_rounded(&module);
    let for_hopper = differs_on_hopper.then(|| (HOPPER, module.clone()));
    let explain = |fault: refuse::Fault| {
        fault.explain(&declaration.type_name, extract(program, root, &context, &machine).ok().as_ref())
    };
    let images = [(BASE_ARCHITECTURE, module)].into_iter().chain(for_hopper);
    let images = images.map(|(architecture, module)| finish(&module, &declaration, costs, architecture, explain));
    let (images, has_gather): (_, Vec<bool>) = images.collect::<Result<_>>()?;
    // Given `.minnctapersm`, the assembler uses all the registers that it allows, and otherwise few. A closure that loops
    // over a table gains more from occupancy, unless its loop can keep several loads in flight.
    let bounds =
        declaration.bounds.iter().map(|&bound| match (has_gather.contains(&true), cost::does_source_walk(costs)) {
            (true, _) => declaration.with_room_for_loads(bound),
            (false, true) => Bound { resident_blocks: 0, ..bound },
            (false, false) => bound,
        });
    let costs = weighed.unwrap_or(fields);
    let kernel = Kernel { key: declaration.key, entry: declaration.entry(), costs, images, bounds: bounds.collect() };
    CURRENT.take();
    slot.inspect(|slot| slot.write(&kernel));
    Ok(kernel)
}

/// What `root` reaches. It depends on nothing else in the program, so that the cache knows it after an edit elsewhere.
fn extract<'a>(program: &'a Program, root: &str, context: &'a Context, machine: &Machine) -> Result<Module<'a>> {
    let (module, source) = (Module::new(context, machine), Module::open(context, &program.bitcode)?);
    for (name, new_name) in [(root, entry::BODY), (names::DESCRIBE, names::DESCRIBE)] {
        let function = source.symbol(name).ok_or_else(|| Error::Llvm(format!("`{name}` is lost")))?;
        function.set_linkage(Linkage::External);
        function.rename(new_name);
    }
    module.link(source)?;
    let constants =
        module.variables().into_iter().filter(|variable| !variable.is_declaration() && !variable.is_mutable());
    constants.enumerate().for_each(|(index, constant)| constant.rename(&format!("constant_{index}")));
    Ok(module)
}

/// Also tells whether a loop of the image gathers.
fn finish(
    module: &Module,
    declaration: &Declaration,
    costs: u64,
    architecture: u32,
    explain: impl Fn(refuse::Fault) -> Error,
) -> Result<(Image, bool)> {
    let version = if declaration.size > LARGE_PARAMETERS.0 { LARGE_PARAMETERS.1 } else { PTX_VERSION };
    let machine = Machine::gpu(architecture, version)?;
    answer(module, names::ARCHITECTURE, architecture.into());
    guard::unmark_infallible(module);
    if !guard::can_fail(module) {
        answer(module, names::CAN_FAIL, 0);
    }
    unroll::registers(module, &machine, TIDY)?;
    copies::split_short(module);
    copies::split_odd(module);
    unroll::thread_jumps(module)?;
    machine.run(module, DROP_CHECKS)?;
    guard::unmark_infallible(module);
    let can_fail = guard::can_fail(module);
    answer(module, names::CAN_FAIL, can_fail.into());

    for function in module.definitions().into_iter().filter(|function| function.has_attribute("noinline")) {
        if function.instructions().len() <= SMALL_FUNCTION && !function.name().starts_with(names::RARE) {
            function.remove_attributes(&["noinline"]);
            function.add_attributes(&["alwaysinline"]);
        }
    }
    machine.run(module, FINISH)?;
    if std::env::var_os("WARPLINE_PRINT_IR").is_some() {
        eprintln!("{}", module.text());
    }
    refuse::host_code(module, &declaration.entry()).map_err(&explain)?;
    let entry = module.symbol(&declaration.entry()).expect("it is external");
    pointers::check(module, entry).map_err(&explain)?;
    locals::align(module);
    copies::expand_long(module, &machine)?;
    fills::expand_long(module, &machine)?;
    fields::load_before_phis(module);
    address::lower_markers(module);
    machine.run(module, NAME_SPACES)?;
    fills::widen(module);
    fields::load_together(module);
    nests::flatten(module);
    let has_gather = cost::does_any_loop(costs) && loops::shape(module, &machine)?;
    predicate::checks(module, &machine)?;
    // No pass of the optimiser may follow these, since it would undo some.
    loops::define_first_values(module);
    loops::keep_doubtful_rolled(module);
    if cost::does_any_loop(costs) {
        loops::hide_counters(entry);
    }
    schedule::relieve_registers(entry);
    casts::shorten(module);
    products::shorten(module);
    shifts::protect(module);
    signs::keep_exact(module);
    indices::widen(module);
    bytes::keep_signs(module);
    conversions::separate(module);
    unroll::keep_the_rest(module);
    address::expose_parameters(module, entry);

    module.verify()?;
    let ptx = machine.emit(module, Output::Assembly);
    let ptx = ptx.map_err(|error| match error {
        Error::Llvm(message) => explain(refuse::Fault::uncompilable(&message)),
        other => other,
    })?;
    let cures =
        [narrow::mend, negations::spell_out_in_extremes, negations::spell_out_absolutes, loops::sign_equalities];
    let ptx = literals::pool(cures.iter().fold(String::from_utf8_lossy(&ptx).into_owned(), |ptx, cure| cure(&ptx)));
    Ok((Image { architecture, can_fail, ptx: format!("// {}\n{ptx}", declaration.type_name) }, has_gather))
}

/// Replaces each call of the function `name` by a constant.
fn answer(module: &Module, name: &str, number: u64) {
    module.calls_of(name).into_iter().for_each(|call| call.replace(call.ty().constant(number)));
}

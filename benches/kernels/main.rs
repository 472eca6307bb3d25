//! Compiles each backtest kernel for AMD's RDNA2, which needs Mesa but no card, and prints its registers,
//! spills and instructions per unit of work. Exits with 1 if one spills, or is not as the plan counts it.
//!
//! `make kernel-stats` runs it. `cargo test --bench kernels -- --code book` prints a kernel's machine code.

#[path = "../../src/plan/instructions.rs"]
mod instructions;
#[allow(dead_code, reason = "the engine uses the rest")]
#[path = "../../src/engine/gpu/kernel.rs"]
mod kernel;
mod listing;
mod radv;
mod spirv;
mod variants;
mod work;

use std::env;
use std::process::ExitCode;

use comfy_table::{CellAlignment, Table, presets};
use listing::Listing;
use radv::{Compiled, Compiler};
use variants::Variant;
use work::Cost;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const COLUMNS: [&str; 8] =
    ["kernel", "variant", "VGPRs", "SGPRs", "spills", "scratch", "instructions", "per unit of work"];

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    // `cargo bench` passes this flag, and must work on any machine.
    let is_optional = arguments.iter().any(|argument| argument == "--bench");
    // SAFETY: no thread has been started.
    let compiler = match unsafe { Compiler::for_rdna2() } {
        Ok(compiler) => compiler,
        Err(error) => {
            eprintln!("No kernel statistics: {error}.");
            return ExitCode::from(if is_optional { 0 } else { 2 });
        }
    };
    let outcome = match &arguments[..] {
        [flag, kernel, ..] if flag == "--code" => print_code(&compiler, kernel),
        _ => print_table(&compiler),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::from(2)
    })
}

fn compile(compiler: &Compiler, variant: &Variant) -> Result<Compiled> {
    let compiled = variant.shader().and_then(|shader| compiler.compile(&shader));
    Ok(compiled.map_err(|error| format!("{variant} does not compile: {error}"))?)
}

fn print_code(compiler: &Compiler, kernel: &str) -> Result<ExitCode> {
    let variants: Vec<_> = Variant::all().into_iter().filter(|variant| variant.name() == kernel).collect();
    if variants.is_empty() {
        return Err(format!("No kernel is called {kernel}.").into());
    }
    for variant in variants {
        println!("; {variant}\n{}", compile(compiler, &variant)?.assembly);
    }
    Ok(ExitCode::SUCCESS)
}

fn print_table(compiler: &Compiler) -> Result<ExitCode> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(COLUMNS);
    let mut misses = Vec::new();
    for variant in Variant::all() {
        let compiled = compile(compiler, &variant)?;
        let code = Listing::parse(&compiled.assembly);
        let costs = work::costs(&variant, &code)
            .ok_or_else(|| format!("{variant} does not have the loops that work.rs counts."))?;
        misses.extend(missed_targets(&compiled, &costs).map(|miss| format!("{variant} {miss}")));
        table.add_row([
            variant.name().into(),
            variant.label(),
            compiled.vector_registers.to_string(),
            compiled.scalar_registers.to_string(),
            compiled.spilled_registers.to_string(),
            compiled.scratch_bytes.to_string(),
            code.whole().len().to_string(),
            costs.iter().map(Cost::to_string).collect::<Vec<_>>().join(", "),
        ]);
    }
    let numbers = table.column_iter_mut().take(COLUMNS.len() - 1).skip(2);
    numbers.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    println!("Certified fp32 kernels, compiled for RDNA2 by {}.\n\n{}\n", compiler.version, table.trim_fmt());
    println!("Every instruction counts: scalar ones, s_waitcnt and s_nop too. Scratch is in bytes.");
    println!("Registers are those allotted, which for SGPRs is a fixed number on RDNA2.");
    misses.iter().for_each(|miss| println!("MISSED: {miss}."));
    Ok(ExitCode::from(u8::from(!misses.is_empty())))
}

fn missed_targets(compiled: &Compiled, costs: &[Cost]) -> impl Iterator<Item = String> {
    let spills = (compiled.spilled_registers + compiled.scratch_bytes > 0).then(|| "spills".into());
    let slow = costs
        .iter()
        .filter(|cost| cost.planned.is_some_and(|planned| (cost.instructions / planned - 1.0).abs() > 0.2));
    spills.into_iter().chain(slow.map(|cost| format!("takes {cost}")))
}

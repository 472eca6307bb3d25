//! The report on a machine's roofs.

use super::chart::colour::{self, INK, PINK, RED};
use super::chart::{Anchor, Chart, Key, Mark, Plot, Scale, Stroke};
use super::document::{Cell, Document, Table};
use super::units::{metric, number, percent, seconds, several, short, two_places};
use super::{context, published};
use crate::engine::EngineKind;
use crate::measure::roofs::{GpuCall, KernelPlace, PublishedCount, RoofsRecord};

fn flops(rate: f64) -> String {
    metric(rate, "FLOP/s")
}

fn bandwidth(rate: f64) -> String {
    metric(rate, "B/s")
}

pub fn kernels(record: &RoofsRecord) -> Table {
    let row = |kernel: &KernelPlace| {
        vec![
            Cell::text(&kernel.name),
            Cell::count(kernel.batch),
            Cell::Number(kernel.flops / kernel.bytes, number),
            Cell::Number(kernel.flops / kernel.seconds, flops),
            Cell::Number(kernel.share_of_roof, percent),
            Cell::text(&kernel.bound_by),
        ]
    };
    let columns = [
        ("name", "kernel"),
        ("batch", "B"),
        ("flops_per_byte", "FLOP/byte"),
        ("flops_per_second", "useful rate"),
        ("share_of_roof", "share of roof"),
        ("bound_by", "bound by"),
    ];
    Table::new(columns, record.kernels.iter().map(row))
}

pub fn document(record: &RoofsRecord) -> Document {
    let mut document = context::introduction(&record.context);
    let (cpu, gpu, device) = (&record.cpu, record.gpu.as_ref(), context::device(&record.context));
    let row = |name: &str, unit: fn(f64) -> String, on_cpu: Option<f64>, on_gpu: Option<Option<f64>>| {
        let on_gpu = on_gpu.map_or(Cell::EMPTY, |rate| {
            rate.map_or(Cell::text("not offered"), |rate| Cell::Number(rate, unit))
        });
        vec![Cell::text(name), Cell::optional(on_cpu, unit), on_gpu]
    };
    let mut rows = vec![
        row("fp64", flops, Some(cpu.fp64_flops), gpu.map(|it| it.fp64_flops)),
        row("fp32", flops, Some(cpu.fp32_flops), gpu.map(|it| Some(it.fp32_flops))),
        row("fp16", flops, None, gpu.map(|it| it.fp16_flops)),
        row("memory", bandwidth, Some(cpu.memory_bytes), gpu.map(|it| Some(it.memory_bytes))),
        row("upload", bandwidth, None, gpu.map(|it| Some(it.upload_bytes))),
        row("readback", bandwidth, None, gpu.map(|it| Some(it.readback_bytes))),
        row("empty dispatch, a floor under O", seconds, None, gpu.map(|it| Some(it.empty_dispatch_seconds))),
    ];
    rows.retain(|row| row[1..].iter().any(|cell| !cell.shown().is_empty()));
    document.heading("Roofs");
    document.table(Table::titled(["roof", "CPU", device], rows));
    if gpu.is_none() {
        document.text(format!("No GPU adapter was found. {}", context::DRIVER_HELP));
    }

    document.heading("Kernels");
    document.table(kernels(record));
    document.text(
        "Best runs. Each kernel must read its input and write its output once. CPU times include the ledger and are set \
         against the roof of their precision. gpu is the convolution alone or, where there is none, the kernel that compares and books. \
         Each gpu- row is another stage alone. All are set against the fp32 roof, and count a 32-bit integer operation as a FLOP. cpu-sliding does the fewest FLOPs, half of them \
         additions, so it is fastest while furthest from a roof of multiply-adds.",
    );
    if let Some(counted) = published_count(record) {
        describe_published_count(counted, &mut document);
    }
    if let Some(call) = &record.gpu_call {
        describe_call(call, device, &mut document);
    }
    document
}

/// Only pairs of WMA stacks can be counted that way.
fn published_count(record: &RoofsRecord) -> Option<PublishedCount> {
    Some(record.published_count).filter(|counted| counted.bytes > 0.0)
}

fn describe_published_count(counted: PublishedCount, document: &mut Document) {
    document.text(format!(
        "Counted the published way, at 2p FLOP per 8-byte read for each window of length p, this grid is {} and {}: {} FLOP/byte, \
         or {} with no pass shared. The published figure, for the single grid, is {}. {}",
        metric(counted.flops, "FLOP"),
        metric(counted.bytes, "B"),
        two_places(counted.flops / counted.bytes),
        two_places(counted.intensity_over_all_passes),
        published::INTENSITY,
        published::introduction(),
    ));
}

fn describe_call(call: &GpuCall, device: &str, document: &mut Document) {
    let total = call.phases.total();
    let row = |(name, time): (&str, f64)| {
        vec![Cell::text(name), Cell::Number(time, seconds), Cell::Number(time / total, percent)]
    };
    document.heading(format!("A call of {} on the {device}", several(call.batch, "combo")));
    document.table(Table::titled(["phase", "time", "share"], call.phases.named().map(row)));
    let clock = if call.kernel_from_timestamps {
        "timestamp queries"
    } else {
        "the wall clock, for lack of sound timestamps"
    };
    document.text(format!(
        "One after another the phases take {}; overlapped, the call takes {}. The kernel was timed by {clock}, with tiles of {}.",
        seconds(total),
        seconds(call.overlapped_seconds),
        call.tile_shape
    ));
    if let (Some(host), Some(cpu), Some(bytes)) =
        (call.host_seconds_per_combo, call.cpu_seconds_per_combo, call.readback_bytes_per_combo)
    {
        document.text(format!(
            "For each combo the host works {} on one core, and reads {} back. The best CPU engine takes {} for all of it, \
             so the host's share limits any device to {} times its speed.",
            seconds(host),
            metric(bytes, "B"),
            seconds(cpu),
            number(cpu / host),
        ));
    }
    if let Some(instructions) = call.instructions_per_combo {
        document.text(format!(
            "A combo takes the device {} instructions, counted in an RDNA2 card's machine code.",
            number(instructions)
        ));
    }
    if let Some(reason) = &call.host_books_because {
        document.text(format!("The host booked the trades, because {reason}."));
    }
}

/// The device's stages are named after it.
fn engine_of(kernel: &KernelPlace) -> &str {
    if kernel.name.starts_with("gpu-") { "gpu" } else { &kernel.name }
}

pub fn chart(record: &RoofsRecord) -> Chart {
    const GIGA: f64 = 1e9;
    let mut roofs = vec![("CPU, fp64".to_owned(), record.cpu.fp64_flops, record.cpu.memory_bytes, INK)];
    if record.kernels.iter().any(|kernel| kernel.name == EngineKind::CpuFp32.name()) {
        roofs.push(("CPU, fp32".to_owned(), record.cpu.fp32_flops, record.cpu.memory_bytes, RED));
    }
    let device = context::device(&record.context);
    roofs.extend(
        record.gpu.as_ref().map(|gpu| (format!("{device}, fp32"), gpu.fp32_flops, gpu.memory_bytes, PINK)),
    );
    let place = |kernel: &KernelPlace| (kernel.flops / kernel.bytes, kernel.flops / kernel.seconds / GIGA);
    let ridges = roofs.iter().map(|roof| roof.1 / roof.2 / 4.0);
    let x = Scale::log(
        "arithmetic intensity, in FLOP per byte",
        record.kernels.iter().flat_map(|it| [place(it).0, 12.0 * place(it).0]).chain(ridges),
        short,
    );
    let heights = roofs
        .iter()
        .flat_map(|roof| [1.3 * roof.1 / GIGA, roof.1 / GIGA / 4.0])
        .chain(record.kernels.iter().map(|it| place(it).1 / 1.3));
    let y = Scale::log("GFLOP/s", heights, short);
    let caption = context::caption(
        &record.context,
        "The roofline",
        "Kernels are placed by the FLOPs they usefully do and the bytes a call must move.",
    );
    let mut plot = Plot::new(caption, x, y);
    for (name, peak, memory, colour) in roofs {
        let start = plot.x.at(0.0).max(plot.y.at(0.0) * GIGA / memory);
        let corners = [start, peak / memory, plot.x.at(1.0)]
            .map(|intensity| (intensity, peak.min(memory * intensity) / GIGA));
        plot.keys.push(Key(colour, format!("{name}: {}, {}", flops(peak), bandwidth(memory))));
        plot.marks.push(Mark::Line(corners.into(), Stroke::solid(colour)));
    }
    if let Some(counted) = published_count(record).map(|counted| counted.flops / counted.bytes) {
        plot.post(counted, format!("counted the published way: {}", two_places(counted)), colour::GREY);
    }
    for kernel in &record.kernels {
        let (colour, (across, up)) = (colour::of_engine(engine_of(kernel)), place(kernel));
        let beside = (plot.x.at(plot.x.share(across) + 0.012), plot.y.at(plot.y.share(up) - 0.03));
        plot.marks.push(Mark::Dots(vec![(across, up)], colour));
        plot.marks.push(Mark::Label(
            beside,
            format!("{}: {:.0}%", kernel.name, 100.0 * kernel.share_of_roof),
            INK,
            Anchor::Start,
        ));
    }
    plot.draw("roofline.svg")
}

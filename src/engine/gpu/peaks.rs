//! Measures the device's roofs.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use wgpu::BufferUsages as Usage;

use super::device::Gpu;
use crate::engine::stopwatch::timed;
use crate::error::Result;
use crate::market::random::Random;
use crate::statistics::median;

const GROUP_SIZE: usize = 256;
const FLOPS_PER_STEP: f64 = 256.0;
const STEPS: u32 = 256;
/// Long enough to dwarf the launch, and far short of any watchdog.
const TARGET_SECONDS: f64 = 0.02;
const TRIALS: usize = 5;
/// Well beyond any GPU's last cache.
const STREAM_BYTES: usize = 512 << 20;
const TRANSFER_BYTES: usize = 32 << 20;
const STREAM_STEPS: u32 = 32;

/// Rates are per second, each the best of several runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuRoofs {
    pub fp32_flops: f64,
    pub fp64_flops: Option<f64>,
    pub fp16_flops: Option<f64>,
    pub memory_bytes: f64,
    pub upload_bytes: f64,
    pub readback_bytes: f64,
    /// The median time to submit a dispatch that does nothing, and to learn that it is done.
    pub empty_dispatch_seconds: f64,
}

pub(super) fn source(real: &str) -> String {
    let enable = match real {
        "f16" => "enable f16;",
        "f64" => "enable wgpu_f64;",
        _ => "",
    };
    format!("{enable}\nalias Real = {real};\n{}", include_str!("../../../shaders/peaks.wgsl"))
}

struct Peak<'a> {
    gpu: &'a Gpu,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
}

impl<'a> Peak<'a> {
    fn new(gpu: &'a Gpu, real: &str, steps: u32, stream: Option<&wgpu::Buffer>) -> Result<Self> {
        let compiled =
            gpu.compile(&source(real), if stream.is_some() { "stream" } else { "multiply_adds" }, &[])?;
        let job = gpu.filled_buffer(bytemuck::cast_slice(&[steps, 0.5f32.to_bits()]), Usage::UNIFORM)?;
        let results = gpu.buffer(most_groups(gpu) * GROUP_SIZE * size_of::<u32>(), Usage::STORAGE)?;
        let buffers = [&job, stream.unwrap_or(&results), &results];
        let bindings = gpu.bind(&compiled, |binding| buffers[binding as usize].as_entire_binding())?;
        Ok(Self { gpu, pipeline: compiled.pipeline, bindings })
    }

    fn dispatch(&self, pass: &mut wgpu::ComputePass, groups: usize, repeats: usize) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        (0..repeats).for_each(|_| pass.dispatch_workgroups(groups as u32, 1, 1));
    }

    fn seconds(&self, groups: usize, repeats: usize) -> Result<f64> {
        let time = self.gpu.time_pass(1, |_| (), |pass| self.dispatch(pass, groups, repeats))?;
        Ok(time.stamped.unwrap_or(time.wall))
    }

    /// The best rate of workgroups per second. The work doubles until it lasts long enough.
    fn groups_per_second(&self, mut groups: usize, most_groups: usize) -> Result<f64> {
        let mut repeats = 1;
        self.seconds(groups, repeats)?;
        while self.seconds(groups, repeats)? < TARGET_SECONDS && repeats < 256 {
            if 2 * groups <= most_groups { groups *= 2 } else { repeats *= 2 }
        }
        Ok((groups * repeats) as f64 / least(|| self.seconds(groups, repeats))?)
    }
}

fn most_groups(gpu: &Gpu) -> usize {
    (gpu.device.limits().max_compute_workgroups_per_dimension as usize).min(1 << 14)
}

fn least(mut seconds: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..TRIALS).try_fold(f64::INFINITY, |least, _| Ok(least.min(seconds()?)))
}

fn wall_seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let mut seconds = 0.0;
    timed(&mut seconds, work).map(|()| seconds)
}

/// Through staging buffers that exist already. Either filling them or copying from them crosses the link,
/// depending on where the driver put them, so the slower step is its speed.
fn upload_seconds(gpu: &Gpu, bytes: &[u8], to: &wgpu::Buffer) -> Result<f64> {
    let share = bytes.len().div_ceil(rayon::current_num_threads()).next_multiple_of(256);
    let staging = bytes.chunks(share).map(|part| gpu.buffer(part.len(), Usage::MAP_WRITE | Usage::COPY_SRC));
    let staging = staging.collect::<Result<Vec<_>>>()?;
    least(|| {
        gpu.guard(|| staging.iter().for_each(|buffer| buffer.map_async(wgpu::MapMode::Write, .., drop)))?;
        gpu.run(|_| ())?;
        let filling = wall_seconds(|| {
            staging
                .par_iter()
                .zip(bytes.par_chunks(share))
                .try_for_each(|(buffer, part)| gpu.fill(buffer, part))
        })?;
        let copy = |encoder: &mut wgpu::CommandEncoder| {
            for ((buffer, part), offset) in staging.iter().zip(bytes.chunks(share)).zip((0..).step_by(share))
            {
                encoder.copy_buffer_to_buffer(buffer, 0, to, offset, part.len() as u64);
            }
        };
        Ok(filling.max(wall_seconds(|| gpu.run(copy))?))
    })
}

impl GpuRoofs {
    pub fn measure(gpu: &Gpu) -> Result<Self> {
        let flops = |real| -> Result<f64> {
            let rate = Peak::new(gpu, real, STEPS, None)?.groups_per_second(16, most_groups(gpu))?;
            Ok(rate * GROUP_SIZE as f64 * f64::from(STEPS) * FLOPS_PER_STEP)
        };
        let offered =
            |feature, real| gpu.device.features().contains(feature).then(|| flops(real)).transpose();

        // Random, so that no memory compression flatters it.
        let mut random = Random::new(1);
        let transfer_bytes = TRANSFER_BYTES.min(gpu.binding_bytes());
        let noise: Vec<f64> = (0..transfer_bytes / size_of::<f64>()).map(|_| random.uniform()).collect();
        let pieces = STREAM_BYTES.min(gpu.binding_bytes()) / transfer_bytes;
        let source =
            gpu.buffer(pieces * transfer_bytes, Usage::STORAGE | Usage::COPY_DST | Usage::COPY_SRC)?;
        let upload = |piece: usize| {
            gpu.write(&source, piece * transfer_bytes, bytemuck::cast_slice(&noise))
                .and_then(|()| gpu.run(|_| ()))
        };
        (0..pieces).try_for_each(upload)?;
        let readback = gpu.readback_buffer(transfer_bytes)?;
        let download = || gpu.download(&source, &readback, transfer_bytes, |_| ());
        let group_bytes = GROUP_SIZE * STREAM_STEPS as usize * 16;
        let groups = (pieces * transfer_bytes / group_bytes).min(most_groups(gpu));
        let stream = Peak::new(gpu, "f32", STREAM_STEPS, Some(&source))?;

        let empty = Peak::new(gpu, "f32", 0, Some(&source))?;
        let round_trip =
            || gpu.run(|encoder| empty.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 1, 1));
        let round_trips = (0..200).map(|_| wall_seconds(round_trip)).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            fp32_flops: flops("f32")?,
            fp64_flops: offered(wgpu::Features::SHADER_F64, "f64")?,
            fp16_flops: offered(wgpu::Features::SHADER_F16, "f16")?,
            memory_bytes: stream.groups_per_second(groups, groups)? * group_bytes as f64,
            upload_bytes: transfer_bytes as f64 / upload_seconds(gpu, bytemuck::cast_slice(&noise), &source)?,
            readback_bytes: transfer_bytes as f64 / least(|| wall_seconds(download))?,
            empty_dispatch_seconds: median(&round_trips),
        })
    }
}

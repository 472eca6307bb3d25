//! An open device, on which every fault becomes an error instead of a panic or a wrong number.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::{Duration, Instant};

use futures::executor::block_on;
use wgpu::BufferUsages as Usage;

use super::kernel::{GroupShape, Variant};
use super::label::AdapterLabel;
use super::scratch::Scratch;
use super::sizer::SubmissionSizer;
use crate::error::{Error, Result};
use crate::panics;

/// Submissions are sized to last well under a second.
const PATIENCE: Duration = Duration::from_secs(60);
const UNREADABLE: &str = "its results could not be read back";

pub struct Gpu {
    pub label: AdapterLabel,
    /// What it took to find the adapter and open it.
    pub open_seconds: f64,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) patience: Duration,
    /// Buffers whose uploads have been dropped.
    pub(super) spares: Arc<Mutex<Vec<wgpu::Buffer>>>,
    submissions: AtomicU32,
    fault: Arc<OnceLock<String>>,
    kept: Mutex<Kept>,
}

/// What a device keeps from one series to the next.
pub(super) struct Kept {
    pub shape: GroupShape,
    /// Each is filled by the first thread that asks for it.
    pub kernels: HashMap<Variant, Arc<OnceLock<Result<Compiled>>>>,
    pub sizer: SubmissionSizer,
    /// One for each call that has run at the same time as others.
    pub scratches: Vec<Scratch>,
}

#[derive(Clone)]
pub(super) struct Compiled {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    /// Those that it uses.
    pub bindings: Arc<[u32]>,
}

/// How long a compute pass took.
pub(super) struct PassTime {
    pub wall: f64,
    /// From timestamp queries, where the device has them and they agree with the wall clock.
    pub stamped: Option<f64>,
}

/// A buffer that the host will be able to read once its submission is done.
pub(super) struct Mapping(mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>);

impl Gpu {
    /// The engine needs no optional feature. It takes those of `wanted` that help it, the precision lab or the roofs.
    pub(super) fn open(
        adapter: &wgpu::Adapter,
        limits: wgpu::Limits,
        wanted: wgpu::Features,
    ) -> Result<Self> {
        let label = AdapterLabel::of(adapter);
        let extras = wgpu::Features::SHADER_INT64
            | wgpu::Features::SHADER_F64
            | wgpu::Features::SHADER_F16
            | wgpu::Features::TIMESTAMP_QUERY;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & extras & wanted,
            required_limits: limits,
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&descriptor))
            .map_err(|error| Error::device(format!("{} would not open: {error}", label.name)))?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&fault), Arc::clone(&fault));
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => "it ran out of memory".into(),
                other => other.to_string().trim().into(),
            });
        }));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.get_or_init(|| format!("the device was lost ({reason:?}) {message}").trim().into());
        });
        let (shape, sizer) = (GroupShape::CANDIDATES[0], SubmissionSizer::new(label.software));
        Ok(Self {
            label,
            open_seconds: 0.0,
            device,
            queue,
            patience: PATIENCE,
            spares: Arc::default(),
            submissions: AtomicU32::new(0),
            fault,
            kept: Mutex::new(Kept { shape, kernels: HashMap::new(), sizer, scratches: Vec::new() }),
        })
    }

    pub(super) fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_f64(&self) -> bool {
        self.device.features().contains(wgpu::Features::SHADER_F64)
    }

    pub(super) fn has_int64(&self) -> bool {
        self.device.features().contains(wgpu::Features::SHADER_INT64)
    }

    /// The room that one dispatch's parameters take in a uniform buffer.
    pub(super) fn parameter_bytes(&self) -> usize {
        self.device.limits().min_uniform_buffer_offset_alignment.max(256) as usize
    }

    /// In each dimension of a dispatch.
    pub(super) fn most_workgroups(&self) -> usize {
        self.device.limits().max_compute_workgroups_per_dimension.min(u16::MAX.into()) as usize
    }

    /// Far from those of its neighbours, so that an earlier submission's result cannot pass for this one's.
    pub(super) fn next_stamp(&self) -> u32 {
        self.submissions.fetch_add(1, Ordering::Relaxed).wrapping_add(1).wrapping_mul(0x9e37_79b9)
    }

    /// The first cause is the one reported.
    pub(super) fn fail(&self, cause: &str) -> Error {
        let cause = self.fault.get_or_init(|| cause.into());
        Error::device(format!("{} failed: {cause}", self.label.name))
            .with_advice(". No result was kept; a CPU engine gives the same fills")
    }

    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |cause| Err(self.fail(cause)))
    }

    /// wgpu panics in some calls on a lost device.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        self.check()?;
        let result = panics::contain(work).map_err(|message| self.fail(&message))?;
        self.check().map(|()| result)
    }

    /// The most bytes that one storage binding may hold.
    pub(super) fn binding_bytes(&self) -> usize {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31) as usize
    }

    pub(super) fn buffer(&self, bytes: usize, usage: Usage) -> Result<wgpu::Buffer> {
        let size = bytes.max(256).next_multiple_of(32) as u64;
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.guard(|| self.device.create_buffer(&descriptor))
    }

    pub(super) fn readback_buffer(&self, bytes: usize) -> Result<wgpu::Buffer> {
        self.buffer(bytes, Usage::MAP_READ | Usage::COPY_DST)
    }

    pub(super) fn filled_buffer(&self, contents: &[u8], usage: Usage) -> Result<wgpu::Buffer> {
        // Never shorter than one element of any array that a kernel reads.
        let size = contents.len().max(256).next_multiple_of(32) as u64;
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: true };
        let buffer = self.guard(|| self.device.create_buffer(&descriptor))?;
        self.fill(&buffer, contents).map(|()| buffer)
    }

    /// Writes the start of a mapped buffer, and unmaps it.
    pub(super) fn fill(&self, buffer: &wgpu::Buffer, contents: &[u8]) -> Result<()> {
        let filled = self.guard(|| {
            buffer
                .get_mapped_range_mut(..)
                .map(|mut view| view.slice(..contents.len()).copy_from_slice(contents))
        })?;
        filled.map_err(|error| self.fail(&error.to_string()))?;
        self.guard(|| buffer.unmap())
    }

    /// Takes effect after every earlier submission, and before the next.
    pub(super) fn write(&self, buffer: &wgpu::Buffer, offset: usize, contents: &[u8]) -> Result<()> {
        self.guard(|| self.queue.write_buffer(buffer, offset as u64, contents))
    }

    pub(super) fn submit(
        &self,
        encode: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<wgpu::SubmissionIndex> {
        self.guard(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encode(&mut encoder);
            self.queue.submit([encoder.finish()])
        })?
        .ok_or_else(|| self.fail("it refused a submission"))
    }

    pub(super) fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout: Some(self.patience) };
        self.guard(|| self.device.poll(wait))?.map(drop).map_err(|error| {
            // Dropping the last handle would wait for the hung work.
            std::mem::forget((self.device.clone(), self.queue.clone()));
            self.fail(&format!("a submission did not finish within {:?} ({error})", self.patience))
        })
    }

    /// Submits, and waits for everything so far.
    pub(super) fn run(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        self.wait(self.submit(encode)?)
    }

    /// Copies the first bytes of a buffer to a readback, of which the host may then read `bytes`.
    pub(super) fn copy_for_reading(
        encoder: &mut wgpu::CommandEncoder,
        (source, copied_bytes): (&wgpu::Buffer, usize),
        readback: &wgpu::Buffer,
        bytes: usize,
    ) -> Mapping {
        let (sender, receiver) = mpsc::channel();
        encoder.copy_buffer_to_buffer(source, 0, readback, 0, copied_bytes as u64);
        encoder.map_buffer_on_submit(readback, wgpu::MapMode::Read, ..bytes as u64, move |mapped| {
            drop(sender.send(mapped))
        });
        Mapping(receiver)
    }

    /// Call once the submission has been waited for.
    pub(super) fn wait_for_mapping(&self, mapping: Mapping) -> Result<()> {
        mapping.0.recv_timeout(self.patience).ok().and_then(Result::ok).ok_or_else(|| self.fail(UNREADABLE))
    }

    /// Of a readback that is mapped.
    pub(super) fn read<T>(
        &self,
        readback: &wgpu::Buffer,
        bytes: usize,
        reader: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        Ok(reader(&readback.get_mapped_range(..bytes as u64).map_err(|_| self.fail(UNREADABLE))?))
    }

    /// Copies the start of a buffer through `readback`, and waits for it.
    pub(super) fn download<T>(
        &self,
        source: &wgpu::Buffer,
        readback: &wgpu::Buffer,
        bytes: usize,
        reader: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        let mut mapping = None;
        self.run(|encoder| {
            mapping = Some(Self::copy_for_reading(encoder, (source, bytes), readback, bytes))
        })?;
        self.wait_for_mapping(mapping.expect("the copy was encoded"))?;
        let found = self.read(readback, bytes, reader)?;
        self.guard(|| readback.unmap()).map(|()| found)
    }

    /// Runs a compute pass `repeats` times in one submission, each after `prepare`, and gives the time of one.
    pub(super) fn time_pass(
        &self,
        repeats: u32,
        prepare: impl Fn(&mut wgpu::CommandEncoder),
        dispatch: impl Fn(&mut wgpu::ComputePass),
    ) -> Result<PassTime> {
        let count = 2 * repeats;
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
        let has_timestamps = self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let queries = self.guard(|| has_timestamps.then(|| self.device.create_query_set(&descriptor)))?;
        let start = Instant::now();
        self.run(|encoder| {
            for repeat in 0..repeats {
                let timestamp_writes = queries.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: Some(2 * repeat),
                    end_of_pass_write_index: Some(2 * repeat + 1),
                });
                prepare(encoder);
                dispatch(
                    &mut encoder
                        .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }),
                );
            }
        })?;
        let (wall, mut stamped) = (start.elapsed().as_secs_f64(), None);
        if let Some(queries) = queries {
            let bytes = count as usize * size_of::<u64>();
            let resolved = self.buffer(bytes, Usage::QUERY_RESOLVE | Usage::COPY_SRC)?;
            self.run(|encoder| encoder.resolve_query_set(&queries, 0..count, &resolved, 0))?;
            let ticks = self.download(&resolved, &self.readback_buffer(bytes)?, bytes, |read| {
                read.chunks(16).map(bytemuck::pod_read_unaligned).collect::<Vec<_>>()
            })?;
            stamped = sound_seconds(&ticks, self.queue.get_timestamp_period(), wall);
        }
        Ok(PassTime { wall: wall / f64::from(repeats), stamped: stamped.map(|all| all / f64::from(repeats)) })
    }
}

/// The time within all the passes. Some drivers return zeros, or stamp the start of the work twice.
fn sound_seconds(passes: &[[u64; 2]], nanoseconds_per_tick: f32, wall: f64) -> Option<f64> {
    /// More than submitting and waking can add, and than the step from one pass to the next.
    const OVERHEADS: [f64; 2] = [1e-3, 5e-5];
    let ticks = passes.iter().map(|&[begin, end]| Some(end.checked_sub(begin).filter(|_| begin > 0)? as f64));
    let seconds = ticks.sum::<Option<f64>>()? * f64::from(nanoseconds_per_tick) * 1e-9;
    let least = 0.5 * wall - OVERHEADS[0] - OVERHEADS[1] * passes.len() as f64;
    (seconds > 0.0 && (least..=wall).contains(&seconds)).then_some(seconds)
}

#[cfg(test)]
mod tests {
    use super::sound_seconds;

    #[test]
    fn timestamps_that_contradict_the_wall_clock_are_dropped() {
        assert!(
            (sound_seconds(&[[5, 5_000_005], [6_000_000, 46_000_000]], 2.0, 0.1).unwrap() - 0.09).abs()
                < 1e-12
        );
        for ticks in [[0, 0], [0, 45_000_000], [9, 5], [5, 500], [5, 90_000_000]] {
            assert_eq!(sound_seconds(&[ticks], 2.0, 0.1), None);
        }
    }
}

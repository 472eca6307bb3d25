// Kernels that do nothing but multiply-adds or loads, to find the device's roofs.
// The host puts an alias for `Real` in front.

struct Job {
    steps: u32,
    seed: f32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> results: array<u32>;

// x ← x² + c stays bounded and has no closed form, so no step can be optimised away.
fn four_steps(start: vec4<Real>, constant: vec4<Real>) -> vec4<Real> {
    var x = fma(start, start, constant);
    x = fma(x, x, constant);
    x = fma(x, x, constant);
    return fma(x, x, constant);
}

// 128 multiply-adds a step, in 32 independent chains.
@compute @workgroup_size(256)
fn multiply_adds(@builtin(global_invocation_id) id: vec3<u32>) {
    let seeds = vec4(0.1, 0.2, 0.3, 0.4) * job.seed + f32(id.x & 255u) / 1024.0;
    let constant = vec4<Real>(Real(-1.0 - job.seed));
    var x0 = vec4<Real>(seeds + 0.01);
    var x1 = vec4<Real>(seeds + 0.02);
    var x2 = vec4<Real>(seeds + 0.03);
    var x3 = vec4<Real>(seeds + 0.04);
    var x4 = vec4<Real>(seeds + 0.05);
    var x5 = vec4<Real>(seeds + 0.06);
    var x6 = vec4<Real>(seeds + 0.07);
    var x7 = vec4<Real>(seeds + 0.08);
    for (var done = 0u; done < job.steps; done++) {
        x0 = four_steps(x0, constant);
        x1 = four_steps(x1, constant);
        x2 = four_steps(x2, constant);
        x3 = four_steps(x3, constant);
        x4 = four_steps(x4, constant);
        x5 = four_steps(x5, constant);
        x6 = four_steps(x6, constant);
        x7 = four_steps(x7, constant);
    }
    let total = vec4<f32>(x0 + x1 + x2 + x3 + x4 + x5 + x6 + x7);
    results[id.x] = bitcast<u32>(total.x + total.y + total.z + total.w);
}

// Reads 16 bytes a step, neighbours reading neighbouring memory.
@compute @workgroup_size(256)
fn stream(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    var total = vec4(0u);
    for (var done = 0u; done < job.steps; done++) {
        total += source[done * groups.x * 256u + id.x];
    }
    results[id.x] = total.x + total.y + total.z + total.w;
}

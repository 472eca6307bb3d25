// From rows to planes. An invocation takes a tile of 4 × 4 pairs, so that each value that it loads serves four.

// One left row against the four right ones: their bits so far, and each one's margin nearest to zero.
struct Four {
    bits: vec4<u32>,
    nearest: Quad,
}

var<private> right: array<Quad, 4>;
// This strip in the first plane, worked out once and not in each pair's branch.
var<private> first_plane: u32;
var<private> doubtful_pairs: u32;

fn against_right(four: Four, left: Quad) -> Four {
    let margins = array(left - right[0], left - right[1], left - right[2], left - right[3]);
    var next = Four(
        vec4(
            with_signs(four.bits.x, margins[0]),
            with_signs(four.bits.y, margins[1]),
            with_signs(four.bits.z, margins[2]),
            with_signs(four.bits.w, margins[3]),
        ),
        four.nearest,
    );
    if CERTIFIED {
        next.nearest = Quad(
            nearer(four.nearest.x, margins[0]),
            nearer(four.nearest.y, margins[1]),
            nearer(four.nearest.z, margins[2]),
            nearer(four.nearest.w, margins[3]),
        );
    }
    return next;
}

fn errors_of(starts: vec4<u32>, strip: u32) -> vec4<f32> {
    let at = starts + row_quad(0u, 8u, strip);
    return vec4<f32>(Quad(rows[at.x].x, rows[at.y].x, rows[at.z].x, rows[at.w].x));
}

// Writes a pair's plane, if it has one, and raises `flag` if it is in doubt. A row always ties with itself.
fn deliver_pair(plane: u32, bits: u32, nearest: Real, error: f32, is_tie: bool, flag: u32) {
    if plane != NONE {
        planes[first_plane + plane * step.strips] = select(bits, 0u, is_tie);
        doubtful_pairs |= select(0u, flag, (bitcast<u32>(f32(nearest)) <= bitcast<u32>(error)) & !is_tie);
    }
}

// The same for one left row. `flag` is its first pair's.
fn deliver(four: Four, own: vec4<u32>, ties: vec4<bool>, errors: vec4<f32>, flag: u32) {
    deliver_pair(own.x, four.bits.x, four.nearest.x, errors.x, ties.x, flag);
    deliver_pair(own.y, four.bits.y, four.nearest.y, errors.y, ties.y, flag << 1u);
    deliver_pair(own.z, four.bits.z, four.nearest.z, errors.z, ties.z, flag << 2u);
    deliver_pair(own.w, four.bits.w, four.nearest.w, errors.w, ties.w, flag << 3u);
}

@compute @workgroup_size(GROUP_STRIPS, GROUP_TASKS)
fn compare(@builtin(global_invocation_id) id: vec3<u32>) {
    if (id.x >= step.strips) | (id.y >= step.tasks) {
        return;
    }
    let task = step.first_task + id.y;
    let lefts = tiles[task].left;
    let rights = tiles[task].right;
    let note = note_of(id.x);
    let band = Real(note.band);
    var first = Four(vec4(0u), Quad(3e38));
    var second = first;
    var third = first;
    var fourth = first;
    let left_starts = lefts * 9u * step.row_strips;
    let right_starts = rights * 9u * step.row_strips;
    for (var done = 0u; done < 8u; done++) {
        let in_row = row_quad(0u, 7u - done, id.x);
        let left_at = left_starts + in_row;
        let right_at = right_starts + in_row;
        right = array(rows[right_at.x], rows[right_at.y], rows[right_at.z], rows[right_at.w]);
        first = against_right(first, rows[left_at.x] + band);
        second = against_right(second, rows[left_at.y] + band);
        third = against_right(third, rows[left_at.z] + band);
        fourth = against_right(fourth, rows[left_at.w] + band);
    }
    var left_errors = vec4(0.0);
    var right_errors = vec4(0.0);
    if CERTIFIED {
        left_errors = errors_of(left_starts, id.x);
        right_errors = errors_of(right_starts, id.x) + note.band_error;
    }
    first_plane = plane_strip(0u, id.x);
    deliver(first, tiles[task].planes[0], rights == vec4(lefts.x), right_errors + left_errors.x, 0x1u);
    deliver(second, tiles[task].planes[1], rights == vec4(lefts.y), right_errors + left_errors.y, 0x10u);
    deliver(third, tiles[task].planes[2], rights == vec4(lefts.z), right_errors + left_errors.z, 0x100u);
    deliver(fourth, tiles[task].planes[3], rights == vec4(lefts.w), right_errors + left_errors.w, 0x1000u);
    if CERTIFIED {
        list_doubts(id.y, id.x, doubtful_pairs);
    }
    stamp(id.x, step.strips);
}

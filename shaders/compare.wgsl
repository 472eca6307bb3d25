// From rows to planes. An invocation takes a tile of 4 × 4 pairs, so that each value that it loads serves four.

// One left row against the four right ones: their bits so far, and each one's margin nearest to zero.
struct Four {
    bits: vec4<u32>,
    nearest: Quad,
}

var<private> right: array<Quad, 4>;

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

fn errors_of(four_rows: vec4<u32>, strip: u32) -> vec4<f32> {
    let at = (four_rows * 9u + 8u) * step.row_strips + strip;
    return vec4<f32>(Quad(rows[at.x].x, rows[at.y].x, rows[at.z].x, rows[at.w].x));
}

fn store(plane: u32, strip: u32, bits: u32) {
    if plane != NONE {
        planes[plane_strip(plane, strip)] = bits;
    }
}

// Writes the planes of one left row, and returns a bit for each that is in doubt.
fn deliver(four: Four, own: vec4<u32>, ties: vec4<bool>, errors: vec4<f32>, strip: u32) -> u32 {
    let bits = select(four.bits, vec4(0u), ties);
    store(own.x, strip, bits.x);
    store(own.y, strip, bits.y);
    store(own.z, strip, bits.z);
    store(own.w, strip, bits.w);
    let doubtful = (bitcast<vec4<u32>>(vec4<f32>(four.nearest)) <= bitcast<vec4<u32>>(errors)) & (own != vec4(NONE)) & !ties;
    let flags = select(vec4(0u), vec4(1u, 2u, 4u, 8u), doubtful);
    return flags.x | flags.y | flags.z | flags.w;
}

@compute @workgroup_size(GROUP_STRIPS, GROUP_TASKS)
fn compare(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= step.strips || id.y >= step.tasks {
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
    var left_at = (lefts * 9u + 7u) * step.row_strips + id.x;
    var right_at = (rights * 9u + 7u) * step.row_strips + id.x;
    for (var done = 0u; done < 8u; done++) {
        right = array(rows[right_at.x], rows[right_at.y], rows[right_at.z], rows[right_at.w]);
        first = against_right(first, rows[left_at.x] + band);
        second = against_right(second, rows[left_at.y] + band);
        third = against_right(third, rows[left_at.z] + band);
        fourth = against_right(fourth, rows[left_at.w] + band);
        left_at -= vec4(step.row_strips);
        right_at -= vec4(step.row_strips);
    }
    var left_errors = vec4(0.0);
    var right_errors = vec4(0.0);
    if CERTIFIED {
        left_errors = errors_of(lefts, id.x);
        right_errors = errors_of(rights, id.x) + note.band_error;
    }
    // A row always ties with itself.
    let doubts = deliver(first, tiles[task].planes[0], rights == vec4(lefts.x), right_errors + left_errors.x, id.x)
        | (deliver(second, tiles[task].planes[1], rights == vec4(lefts.y), right_errors + left_errors.y, id.x) << 4u)
        | (deliver(third, tiles[task].planes[2], rights == vec4(lefts.z), right_errors + left_errors.z, id.x) << 8u)
        | (deliver(fourth, tiles[task].planes[3], rights == vec4(lefts.w), right_errors + left_errors.w, id.x) << 12u);
    if CERTIFIED {
        list_doubts(id.y, id.x, doubts);
    }
    stamp(id.x, step.strips);
}

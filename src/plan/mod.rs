//! What a job needs, worked out without any device: its lines, comparisons, buffers and cost.
//!
//! Every engine, and `auto`, reads these plans and decides nothing of the kind for itself.

mod call;
mod capacity;
mod exits;
mod family;
mod group;
pub mod instructions;
mod key;
mod layout;
mod method;
mod operands;
mod part;
mod pass;
mod plan_cache;
mod stage;
mod warm_up;
mod work;
mod workload;

pub use call::{Call, Entry, PlacedCombo, placed_combos};
pub use capacity::{Booking, Capacity, DeviceLimits, MOST_CHUNK_BARS, Needs, STRIP};
pub use family::families;
pub use group::{Form, Group, Grouping, Row};
pub use key::Key;
pub use layout::{Gathered, Layout, StagePart, device_cost};
pub use method::{Averaging, BAR_INSTRUCTIONS, Method};
pub use part::{Part, PartLimits};
pub use pass::Pass;
pub use plan_cache::PlanCache;
pub use stage::{NO_BITMASK, Pair, Planner, Stage, StageGap, StageRow};
pub use work::Work;
pub use workload::Workload;

//! What a job needs, worked out without any device: its lines, comparisons, buffers and cost.
//!
//! Every engine, and `auto`, reads these plans and decides nothing of the kind for itself.

mod call;
mod capacity;
mod family;
mod group;
mod host_lines;
mod precedents;
mod work;
mod workload;

pub use call::{Call, Entry, Ticket, tickets};
pub use capacity::{Capacity, DeviceLimits, Needs, STRIP};
pub use family::{Family, MOST_DEVICE_MULTIPLE};
pub use group::{Form, Group, Grouping, Row};
pub use precedents::Precedents;
pub use work::Work;
pub use workload::Workload;

//! A file of any format as a table: a header, a sample of its first rows, and one scan of all rows.

mod archive;
mod batch;
mod body;
mod columnar;
mod delimited;
mod faults;
mod footer;
mod header;
mod json;
mod outline;
mod records;
mod source;
mod spool;
mod transcript;
mod workbook;

pub use batch::{Batch, NO_TIME, OUT_OF_RANGE, Skipped};
pub use body::Body;
pub use footer::Footer;
pub use outline::{SampleRow, Table};
pub use source::{in_memory, open};
pub use spool::{Spool, Spooled};

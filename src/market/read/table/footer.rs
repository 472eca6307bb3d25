//! Rows that are not data: harmless below the last row of data, and faults above it.

use crate::error::{Error, Result};

/// More rows than this are data that could not be read.
const LONGEST: u64 = 20;

#[derive(Default)]
pub struct Footer {
    pub rows: u64,
    /// What is wrong with the first row, should it turn out not to be a footer.
    fault: Option<Error>,
}

impl Footer {
    pub fn add(&mut self, fault: Error) -> Result<()> {
        self.append(Self { rows: 1, fault: Some(fault) })
    }

    /// Takes in that of the rows below.
    pub fn append(&mut self, below: Self) -> Result<()> {
        (self.rows, self.fault) = (self.rows + below.rows, self.fault.take().or(below.fault));
        if self.rows > LONGEST { self.refuse_data_below() } else { Ok(()) }
    }

    #[inline(always)]
    pub fn refuse_data_below(&self) -> Result<()> {
        self.fault.as_ref().map_or(Ok(()), |fault| Err(fault.clone()))
    }
}

//! Rows that are not data: harmless below the last row of data, and faults above it.

use crate::error::{Error, Result};

/// More rows than this are data that could not be read.
const LONGEST: u64 = 20;

#[derive(Default)]
pub struct Footer {
    rows: u64,
    /// What is wrong with the first row, should it turn out not to be a footer.
    fault: Option<Error>,
}

impl Footer {
    pub fn add(&mut self, fault: Error) -> Result<()> {
        self.fault.get_or_insert(fault);
        self.rows += 1;
        if self.rows > LONGEST { self.refuse_data_below() } else { Ok(()) }
    }

    #[inline(always)]
    pub fn refuse_data_below(&self) -> Result<()> {
        self.fault.as_ref().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn into_fault(self) -> Option<Error> {
        self.fault
    }
}

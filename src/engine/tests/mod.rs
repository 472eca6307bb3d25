//! Every fast engine against `cpu-per-bar`, and all of them against a plain reading of the rules.

mod agreement;
mod calls;
mod exactness;
mod jobs;
pub mod scenarios;
mod writer;

pub use agreement::seeds;
pub use jobs::Job;

//! Reads the files that people really have.

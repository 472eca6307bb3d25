//! What messages and reports call a file.

use std::path::Path;

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn short_name(path: &Path) -> String {
    full_name(path.file_name().map_or(path, Path::new))
}

pub fn full_name(path: &Path) -> String {
    if is_standard_input(path) { "standard input".into() } else { path.display().to_string() }
}

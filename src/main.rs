//! The `roofline` program.

fn main() {
    // Without a display, this Mesa layer prints an error that has nothing to do with compute.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    roofline::run_command(std::env::args_os())
}

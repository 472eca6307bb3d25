//! Notices an NVIDIA card that has a driver but no Vulkan, as rented ones often do.

use std::process::{Command, Stdio};

use super::label::AdapterLabel;

/// What to do, if the driver lists a card that is not among these adapters.
pub fn nvidia_remedy(adapters: &[AdapterLabel]) -> Option<String> {
    if !cfg!(target_os = "linux") || adapters.iter().any(|adapter| adapter.driver.contains("NVIDIA")) {
        return None;
    }
    let listing = Command::new("nvidia-smi").arg("-L").stdin(Stdio::null()).output().ok()?.stdout;
    remedy(&String::from_utf8_lossy(&listing), !adapters.is_empty() || has_loader())
}

fn has_loader() -> bool {
    // SAFETY: the name is a C string, and wgpu has already loaded this library if it is there.
    #[cfg(target_os = "linux")]
    return !unsafe { libc::dlopen(c"libvulkan.so.1".as_ptr(), libc::RTLD_LAZY) }.is_null();
    #[cfg(not(target_os = "linux"))]
    true
}

fn remedy(listing: &str, has_loader: bool) -> Option<String> {
    let card =
        listing.lines().find_map(|line| line.strip_prefix("GPU ")?.split_once(": ")?.1.split(" (").next())?;
    let remedy = match has_loader {
        _ if listing.lines().any(|line| line.trim_start().starts_with("MIG ")) => {
            "It is split with MIG, and a MIG slice has no Vulkan. Use a whole card."
        }
        false => {
            "The Vulkan loader is missing. On Debian or Ubuntu, `apt-get install libvulkan1 libegl1` adds it."
        }
        true => {
            "In a container, start it with NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics, and install libegl1. Elsewhere, install the graphics part of NVIDIA's driver."
        }
    };
    Some(format!("NVIDIA's driver lists the {card}, but Vulkan does not. {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::remedy;

    #[test]
    fn each_cause_has_its_remedy() {
        let whole = "GPU 0: NVIDIA H200 (UUID: GPU-1)\n";
        assert!(
            remedy(whole, false).unwrap().contains("the NVIDIA H200, but Vulkan does not. The Vulkan loader")
        );
        assert!(remedy(whole, true).unwrap().contains("utility,graphics"));
        assert!(
            remedy(&format!("{whole}  MIG 1g.18gb Device 0: (UUID: MIG-2)\n"), false)
                .unwrap()
                .contains("MIG")
        );
        assert_eq!(remedy("No devices found.\n", true), None);
    }
}

//! Mesa's Vulkan driver for AMD cards, which can compile for a card that is not there.

use std::collections::HashMap;
use std::env;
use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};

use ash::khr::pipeline_executable_properties as executables;
use ash::vk;

use crate::Result;
use crate::spirv::Shader;

const ABSENT: &str = "they need Mesa's RADV driver, which is for Linux only, and no vulkan/icd.d folder has a \
                      radeon_icd file. On Debian or Ubuntu, install mesa-vulkan-drivers";

/// Its Vulkan objects are never destroyed: they last until the program ends.
pub struct Compiler {
    _library: ash::Entry,
    device: ash::Device,
    executables: executables::Device,
    pub version: String,
}

pub struct Compiled {
    pub vector_registers: u64,
    pub scalar_registers: u64,
    pub spilled_registers: u64,
    pub scratch_bytes: u64,
    pub assembly: String,
}

/// The file that tells Vulkan's loader where the driver is.
fn manifest() -> Option<PathBuf> {
    let names = [format!("radeon_icd.{}.json", env::consts::ARCH), "radeon_icd.json".into()];
    let folders = ["/etc", "/usr/local/share", "/usr/share"].map(|root| Path::new(root).join("vulkan/icd.d"));
    folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|path| path.is_file())
}

impl Compiler {
    /// # Safety
    ///
    /// No other thread may be running, since this sets environment variables.
    pub unsafe fn for_rdna2() -> Result<Self> {
        let manifest = &manifest().ok_or(ABSENT)?;
        // SAFETY: the caller has no other thread.
        unsafe {
            env::set_var("VK_DRIVER_FILES", manifest);
            env::set_var("VK_ICD_FILENAMES", manifest);
            env::set_var("RADV_FORCE_FAMILY", "navi21");
            env::set_var("RADV_DEBUG", "nocache");
            env::set_var("NODEVICE_SELECT", "1");
        }
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [executables::NAME.as_ptr(), ash::ext::robustness2::NAME.as_ptr()];
        let features = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true).shader_int64(true);
        let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default().robust_buffer_access2(true);
        let mut reports = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
            .pipeline_executable_info(true);
        let wanted = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features)
            .push_next(&mut robustness)
            .push_next(&mut reports);
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        // SAFETY: the library is the system's Vulkan loader, and stays loaded for as long as its functions are
        // kept. Each description outlives the call that reads it, and each handle comes from this instance.
        unsafe {
            let library = ash::Entry::load()?;
            let instance = library
                .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let cards = instance.enumerate_physical_devices().unwrap_or_default();
            let &card = cards.first().ok_or("this RADV offers no device for RADV_FORCE_FAMILY=navi21")?;
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            instance.get_physical_device_properties2(card, &mut properties);
            let device = instance.create_device(card, &wanted, None)?;
            Ok(Self {
                executables: executables::Device::new(&instance, &device),
                version: driver.driver_info_as_c_str()?.to_string_lossy().into(),
                device,
                _library: library,
            })
        }
    }

    pub fn compile(&self, shader: &Shader) -> Result<Compiled> {
        let executable = vk::PipelineExecutableInfoKHR::default().pipeline(self.pipeline(shader)?);
        let statistics = self.statistics(&executable)?;
        let count = |name: &str| statistics.get(name).copied().ok_or(format!("RADV does not report {name}"));
        Ok(Compiled {
            vector_registers: count("VGPRs")?,
            scalar_registers: count("SGPRs")?,
            spilled_registers: count("Spilled VGPRs")? + count("Spilled SGPRs")?,
            scratch_bytes: count("Scratch size")?,
            assembly: self.assembly(&executable)?,
        })
    }

    fn pipeline(&self, shader: &Shader) -> Result<vk::Pipeline> {
        let bindings = shader.bindings.iter().map(|binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding.number)
                .descriptor_type(match binding.is_uniform {
                    true => vk::DescriptorType::UNIFORM_BUFFER,
                    false => vk::DescriptorType::STORAGE_BUFFER,
                })
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        });
        let bindings: Vec<_> = bindings.collect();
        let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let code = vk::ShaderModuleCreateInfo::default().code(&shader.words);
        let name = CString::new(shader.entry_point)?;
        let stage =
            vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).name(&name);
        let captures = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR
            | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        // SAFETY: naga validated the code, and the layout has every binding that it uses. Each description
        // outlives the call that reads it, and each handle comes from this device.
        unsafe {
            let sets = [self.device.create_descriptor_set_layout(&set, None)?];
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            let pipeline = vk::ComputePipelineCreateInfo::default()
                .flags(captures)
                .stage(stage.module(self.device.create_shader_module(&code, None)?))
                .layout(self.device.create_pipeline_layout(&layout, None)?);
            let pipelines =
                self.device.create_compute_pipelines(vk::PipelineCache::null(), &[pipeline], None);
            Ok(pipelines.map_err(|(_, error)| error)?[0])
        }
    }

    fn statistics(&self, executable: &vk::PipelineExecutableInfoKHR) -> Result<HashMap<String, u64>> {
        // SAFETY: the pipeline is this device's, and captured its statistics.
        let statistics = unsafe { self.executables.get_pipeline_executable_statistics(executable) }?;
        let counts =
            statistics.iter().filter(|one| one.format == vk::PipelineExecutableStatisticFormatKHR::UINT64);
        // SAFETY: the format says that this is the field of the union that was written.
        counts.map(|one| Ok((one.name_as_c_str()?.to_str()?.into(), unsafe { one.value.u64 }))).collect()
    }

    fn assembly(&self, executable: &vk::PipelineExecutableInfoKHR) -> Result<String> {
        // SAFETY: the pipeline is this device's, and captured its representations. This gives only their sizes.
        let mut forms =
            unsafe { self.executables.get_pipeline_executable_internal_representations(executable) }?;
        let mut count = forms.len() as u32;
        let form = forms.iter_mut().find(|form| form.name_as_c_str() == Ok(c"Assembly"));
        let form = form.ok_or("this RADV has no disassembler: it needs to be built with LLVM")?;
        let mut text = vec![0u8; form.data_size];
        form.p_data = text.as_mut_ptr().cast();
        let fill = self.executables.fp().get_pipeline_executable_internal_representations_khr;
        // SAFETY: as above. `forms` has `count` elements, and the only one with a buffer states its size.
        unsafe { fill(self.device.handle(), executable, &mut count, forms.as_mut_ptr()) }.result()?;
        Ok(CStr::from_bytes_until_nul(&text)?.to_str()?.into())
    }
}

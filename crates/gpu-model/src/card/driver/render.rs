//! The render node, as far as libdrm needs it to open the card and ROCr to map its memory.

use super::{
    call::{ADDRESS_SPACE_BYTES, Answer, require, with},
    state::driver,
};
use crate::card::{
    abi, clock,
    system::{self, UserBytes, stop},
    wx3200,
};

/// The descriptor and offset that stand for this part of the render node.
pub fn mapping(offset: u64, length: u64) -> Result<(i32, u64), i32> {
    let driver = driver();
    require(driver.has_pages(offset, length), abi::EINVAL).map(|()| (driver.store.descriptor(), offset))
}

pub fn ioctl(number: u8, bytes: UserBytes) -> Answer {
    match number {
        abi::DRM_IOCTL_VERSION => with(bytes, |version: &mut abi::DrmVersion| {
            (version.version_major, version.version_minor, version.version_patchlevel) = (3, 64, 0);
            for (length, address, text) in [
                (&mut version.name_len, version.name, "amdgpu"),
                (&mut version.date_len, version.date, "0"),
                (&mut version.desc_len, version.desc, "AMD GPU"),
            ] {
                bytes.pointed(address, text.len().min(*length as usize)).fill(text.as_bytes());
                *length = text.len() as u64;
            }
            Ok(())
        }),
        abi::DRM_IOCTL_AMDGPU_INFO => {
            let call: abi::Info = bytes.read();
            let answer = bytes.pointed(call.return_pointer, call.return_size as usize);
            answer.fill(&[]);
            match call.query {
                abi::AMDGPU_INFO_ACCEL_WORKING => answer.write(&1_u32),
                abi::AMDGPU_INFO_DEV_INFO => answer.write(&device()),
                // No engine takes commands through the render node.
                abi::AMDGPU_INFO_HW_IP_COUNT => {}
                // libdrm reads the registers that lay out images and pixels. The model has neither.
                abi::AMDGPU_INFO_READ_MMR_REG => {}
                query => stop(&format!(
                    "the model has no amdgpu query {query:#04x}; drm/amdgpu_drm.h has its name"
                )),
            }
            Ok(())
        }
        _ => stop(&format!(
            "the model has no DRM call {number:#04x}; drm/drm.h or drm/amdgpu_drm.h has its name"
        )),
    }
}

fn device() -> abi::DeviceInfo {
    abi::DeviceInfo {
        device_id: wx3200::DEVICE,
        pci_rev: wx3200::REVISION,
        family: abi::AMDGPU_FAMILY_VI,
        num_shader_engines: wx3200::SHADER_ENGINES,
        num_shader_arrays_per_engine: 1,
        gpu_counter_freq: clock::KILOHERTZ,
        max_engine_clock: u64::from(wx3200::ENGINE_MHZ) * 1000,
        max_memory_clock: u64::from(wx3200::MEMORY_MHZ) * 1000,
        cu_active_number: wx3200::COMPUTE_UNITS,
        virtual_address_offset: 1 << 20,
        virtual_address_max: ADDRESS_SPACE_BYTES,
        virtual_address_alignment: system::page_size() as u32,
        ..abi::DeviceInfo::default()
    }
}

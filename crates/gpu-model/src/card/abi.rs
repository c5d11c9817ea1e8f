//! The structures and numbers of the kernel's and ROCr's headers, under their own names.
//!
//! A test compiles [`CLAIMS`] against those headers. A structure may be only the start of C's, and a field whose name
//! begins with `_` stands for a gap.

#![allow(unsafe_code)]

use std::mem::offset_of;

/// # Safety
///
/// Every pattern of bits is a value of the type.
pub unsafe trait Plain: Copy + Default {}

// SAFETY: integers have no invalid values.
unsafe impl Plain for u32 {}
// SAFETY: as above.
unsafe impl Plain for u64 {}
// SAFETY: as above.
unsafe impl Plain for [u32; 16] {}

pub enum Claim {
    Field { structure: &'static str, name: &'static str, offset: usize, size: usize },
    Number { expression: &'static str, value: u64 },
}

macro_rules! abi {
    (
        $(struct $rust:ident = $c:literal { $($field:ident: $kind:ty),* })*
        numbers { $($number:ident: $width:ty = $value:expr,)* }
        calls { $($call:ident = $request:literal,)* }
    ) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy, Default)]
            pub struct $rust { $(pub $field: $kind),* }
            // SAFETY: its fields are integers and arrays of them.
            unsafe impl Plain for $rust {}
        )*
        $(pub const $number: $width = $value;)*
        $(pub const $call: u8 = $request;)*

        pub const CLAIMS: &[Claim] = &[
            $($(Claim::Field { structure: $c, name: stringify!($field), offset: offset_of!($rust, $field), size: size_of::<$kind>() },)*)*
            $(Claim::Number { expression: stringify!($number), value: $number as u64 },)*
            $(Claim::Number { expression: concat!("_IOC_NR(", stringify!($call), ")"), value: $request },)*
        ];
    };
}

abi! {
    struct Version = "struct kfd_ioctl_get_version_args" { major_version: u32, minor_version: u32 }
    struct ClockCounters = "struct kfd_ioctl_get_clock_counters_args" {
        gpu_clock_counter: u64, cpu_clock_counter: u64, system_clock_counter: u64, system_clock_freq: u64
    }
    struct GetApertures = "struct kfd_ioctl_get_process_apertures_new_args" { kfd_process_device_apertures_ptr: u64, num_of_nodes: u32 }
    struct Apertures = "struct kfd_process_device_apertures" {
        lds_base: u64, lds_limit: u64, scratch_base: u64, scratch_limit: u64, gpuvm_base: u64, gpuvm_limit: u64, gpu_id: u32, pad: u32
    }
    struct AcquireVm = "struct kfd_ioctl_acquire_vm_args" { drm_fd: u32, gpu_id: u32 }
    struct ScratchBacking = "struct kfd_ioctl_set_scratch_backing_va_args" { va_addr: u64, gpu_id: u32 }
    struct XnackMode = "struct kfd_ioctl_set_xnack_mode_args" { xnack_enabled: i32 }
    struct AvailableMemory = "struct kfd_ioctl_get_available_memory_args" { available: u64, gpu_id: u32 }
    struct Allocate = "struct kfd_ioctl_alloc_memory_of_gpu_args" {
        va_addr: u64, size: u64, handle: u64, mmap_offset: u64, gpu_id: u32, flags: u32
    }
    struct Free = "struct kfd_ioctl_free_memory_of_gpu_args" { handle: u64 }
    struct Map = "struct kfd_ioctl_map_memory_to_gpu_args" { handle: u64, device_ids_array_ptr: u64, n_devices: u32, n_success: u32 }
    struct Unmap = "struct kfd_ioctl_unmap_memory_from_gpu_args" { handle: u64, device_ids_array_ptr: u64, n_devices: u32, n_success: u32 }
    struct CreateQueue = "struct kfd_ioctl_create_queue_args" {
        ring_base_address: u64, write_pointer_address: u64, read_pointer_address: u64, doorbell_offset: u64, ring_size: u32,
        gpu_id: u32, queue_type: u32, queue_percentage: u32, queue_priority: u32, queue_id: u32, eop_buffer_address: u64, eop_buffer_size: u64
    }
    struct UpdateQueue = "struct kfd_ioctl_update_queue_args" { ring_base_address: u64, queue_id: u32, ring_size: u32, queue_percentage: u32 }
    struct DestroyQueue = "struct kfd_ioctl_destroy_queue_args" { queue_id: u32 }
    struct CreateEvent = "struct kfd_ioctl_create_event_args" {
        event_page_offset: u64, event_trigger_data: u32, event_type: u32, auto_reset: u32, node_id: u32, event_id: u32, event_slot_index: u32
    }
    struct NamedEvent = "struct kfd_ioctl_set_event_args" { event_id: u32 }
    struct WaitEvents = "struct kfd_ioctl_wait_events_args" { events_ptr: u64, num_events: u32, wait_for_all: u32, timeout: u32, wait_result: u32 }
    struct EventData = "struct kfd_event_data" { signal_event_data: u64, _exception: [u64; 3], kfd_event_data_ext: u64, event_id: u32, pad: u32 }

    struct DrmVersion = "struct drm_version" {
        version_major: u32, version_minor: u32, version_patchlevel: u32,
        name_len: u64, name: u64, date_len: u64, date: u64, desc_len: u64, desc: u64
    }
    struct Info = "struct drm_amdgpu_info" { return_pointer: u64, return_size: u32, query: u32 }
    struct DeviceInfo = "struct drm_amdgpu_info_device" {
        device_id: u32, chip_rev: u32, external_rev: u32, pci_rev: u32, family: u32, num_shader_engines: u32,
        num_shader_arrays_per_engine: u32, gpu_counter_freq: u32, max_engine_clock: u64, max_memory_clock: u64, cu_active_number: u32,
        _graphics: [u32; 21], ids_flags: u64, virtual_address_offset: u64, virtual_address_max: u64, virtual_address_alignment: u32, pte_fragment_size: u32
    }
    struct Stat = "struct stat" { st_dev: u64, st_ino: u64, st_mode: u32, _owner: [u32; 3], st_rdev: u64, _gap: u64, st_size: u64 }

    struct AmdQueue = "amd_queue_t" {
        _producer: [u64; 16], read_dispatch_id: u64, read_dispatch_id_field_base_byte_offset: u32, compute_tmpring_size: u32,
        scratch_resource_descriptor: [u32; 4], scratch_backing_memory_location: u64, _size: u64,
        scratch_wave64_lane_byte_size: u32, queue_properties: u32, _reclaim: u64, queue_inactive_signal: u64
    }
    struct Signal = "amd_signal_t" { kind: u64, value: u64, event_mailbox_ptr: u64, event_id: u32, reserved1: u32, start_ts: u64, end_ts: u64 }
    struct DispatchPacket = "hsa_kernel_dispatch_packet_t" {
        header: u16, setup: u16, workgroup_size_x: u16, workgroup_size_y: u16, workgroup_size_z: u16, reserved0: u16,
        grid_size_x: u32, grid_size_y: u32, grid_size_z: u32, private_segment_size: u32, group_segment_size: u32,
        kernel_object: u64, kernarg_address: u64, reserved2: u64, completion_signal: u64
    }
    struct BarrierPacket = "hsa_barrier_and_packet_t" { header: u16, dep_signal: [u64; 5], reserved2: u64, completion_signal: u64 }
    struct KernelDescriptor = "amd_kernel_code_t" {
        _sizes: [u32; 4], kernel_code_entry_byte_offset: i64, _prefetch: [u64; 3],
        compute_pgm_rsrc1: u32, compute_pgm_rsrc2: u32, kernel_code_properties: u32
    }

    numbers {
        KFD_IOC_ALLOC_MEM_FLAGS_VRAM: u32 = 1,
        KFD_IOC_ALLOC_MEM_FLAGS_GTT: u32 = 1 << 1,
        KFD_IOC_ALLOC_MEM_FLAGS_USERPTR: u32 = 1 << 2,
        KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL: u32 = 1 << 3,
        KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP: u32 = 1 << 4,
        KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM: u32 = 1 << 27,
        KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE: u32 = 1 << 30,
        KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE: u32 = 1 << 31,
        KFD_IOC_QUEUE_TYPE_COMPUTE_AQL: u32 = 2,
        KFD_MIN_QUEUE_RING_SIZE: u32 = 1024,
        KFD_IOC_EVENT_SIGNAL: u32 = 0,
        KFD_IOC_EVENT_DEBUG_EVENT: u32 = 5,
        KFD_IOC_WAIT_RESULT_COMPLETE: u32 = 0,
        KFD_IOC_WAIT_RESULT_TIMEOUT: u32 = 1,
        KFD_SIGNAL_EVENT_LIMIT: u32 = 4096,
        AMDKFD_IOCTL_BASE: u8 = b'K',
        DRM_IOCTL_BASE: u8 = b'd',
        AMDGPU_INFO_ACCEL_WORKING: u32 = 0,
        AMDGPU_INFO_HW_IP_COUNT: u32 = 3,
        AMDGPU_INFO_READ_MMR_REG: u32 = 0x15,
        AMDGPU_INFO_DEV_INFO: u32 = 0x16,
        AMDGPU_FAMILY_VI: u32 = 130,
        HSA_CAP_WATCH_POINTS_SUPPORTED: u32 = 0x80,
        HSA_CAP_WATCH_POINTS_TOTALBITS_SHIFT: u32 = 8,
        HSA_CAP_DOORBELL_TYPE_1_0: u32 = 1,
        HSA_CAP_DOORBELL_TYPE_TOTALBITS_SHIFT: u32 = 12,
        HSA_CAP_AQL_QUEUE_DOUBLE_MAP: u32 = 0x4000,
        HSA_MEM_HEAP_TYPE_SYSTEM: u32 = 0,
        HSA_MEM_HEAP_TYPE_FB_PRIVATE: u32 = 2,
        HSA_IOLINK_TYPE_PCIEXPRESS: u32 = 2,
        HSA_PACKET_TYPE_VENDOR_SPECIFIC: u8 = 0,
        HSA_PACKET_TYPE_INVALID: u8 = 1,
        HSA_PACKET_TYPE_KERNEL_DISPATCH: u8 = 2,
        HSA_PACKET_TYPE_BARRIER_AND: u8 = 3,
        HSA_PACKET_TYPE_BARRIER_OR: u8 = 5,
        AMD_QUEUE_PROPERTIES_ENABLE_PROFILING: u32 = 1 << 3,
        AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE: u32 = 1 << 4,
        AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER: u32 = 1,
        AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_DISPATCH_PTR: u32 = 1 << 1,
        AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_QUEUE_PTR: u32 = 1 << 2,
        AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_KERNARG_SEGMENT_PTR: u32 = 1 << 3,
        AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_DISPATCH_ID: u32 = 1 << 4,
        AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_FLAT_SCRATCH_INIT: u32 = 1 << 5,
        AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE: u32 = 1 << 6,
        AMD_COMPUTE_PGM_RSRC_ONE_GRANULATED_WORKITEM_VGPR_COUNT: u32 = 0x3f,
        AMD_COMPUTE_PGM_RSRC_ONE_GRANULATED_WAVEFRONT_SGPR_COUNT: u32 = 15 << 6,
        AMD_COMPUTE_PGM_RSRC_ONE_FLOAT_ROUND_MODE_32_SHIFT: u32 = 12,
        AMD_COMPUTE_PGM_RSRC_ONE_ENABLE_DX10_CLAMP: u32 = 1 << 21,
        AMD_COMPUTE_PGM_RSRC_ONE_ENABLE_IEEE_MODE: u32 = 1 << 23,
        AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_PRIVATE_SEGMENT_WAVE_BYTE_OFFSET: u32 = 1,
        AMD_COMPUTE_PGM_RSRC_TWO_USER_SGPR_COUNT: u32 = 0x1f << 1,
        AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_WORKGROUP_ID_X: u32 = 1 << 7,
        AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_WORKGROUP_ID_Y: u32 = 1 << 8,
        AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_WORKGROUP_ID_Z: u32 = 1 << 9,
        AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_WORKGROUP_INFO: u32 = 1 << 10,
        AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_VGPR_WORKITEM_ID: u32 = 3 << 11,
        S_IFCHR: u32 = 0o020_000,
        O_CLOEXEC: i32 = 0o2_000_000,
        MAP_SHARED: i32 = 1,
        PROT_READ: i32 = 1,
        PROT_WRITE: i32 = 2,
        MFD_CLOEXEC: u32 = 1,
        FALLOC_FL_KEEP_SIZE: i32 = 1,
        FALLOC_FL_PUNCH_HOLE: i32 = 2,
        CLOCK_BOOTTIME: i32 = 7,
        EPERM: i32 = 1,
        EIO: i32 = 5,
        ENOMEM: i32 = 12,
        EACCES: i32 = 13,
        EFAULT: i32 = 14,
        EBUSY: i32 = 16,
        EINVAL: i32 = 22,
        ENOSPC: i32 = 28,
    }

    calls {
        AMDKFD_IOC_GET_VERSION = 0x01,
        AMDKFD_IOC_CREATE_QUEUE = 0x02,
        AMDKFD_IOC_DESTROY_QUEUE = 0x03,
        AMDKFD_IOC_SET_MEMORY_POLICY = 0x04,
        AMDKFD_IOC_GET_CLOCK_COUNTERS = 0x05,
        AMDKFD_IOC_UPDATE_QUEUE = 0x07,
        AMDKFD_IOC_CREATE_EVENT = 0x08,
        AMDKFD_IOC_DESTROY_EVENT = 0x09,
        AMDKFD_IOC_SET_EVENT = 0x0a,
        AMDKFD_IOC_RESET_EVENT = 0x0b,
        AMDKFD_IOC_WAIT_EVENTS = 0x0c,
        AMDKFD_IOC_SET_SCRATCH_BACKING_VA = 0x11,
        AMDKFD_IOC_SET_TRAP_HANDLER = 0x13,
        AMDKFD_IOC_GET_PROCESS_APERTURES_NEW = 0x14,
        AMDKFD_IOC_ACQUIRE_VM = 0x15,
        AMDKFD_IOC_ALLOC_MEMORY_OF_GPU = 0x16,
        AMDKFD_IOC_FREE_MEMORY_OF_GPU = 0x17,
        AMDKFD_IOC_MAP_MEMORY_TO_GPU = 0x18,
        AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU = 0x19,
        AMDKFD_IOC_SET_CU_MASK = 0x1a,
        AMDKFD_IOC_SVM = 0x20,
        AMDKFD_IOC_SET_XNACK_MODE = 0x21,
        AMDKFD_IOC_AVAILABLE_MEMORY = 0x23,
        DRM_IOCTL_VERSION = 0x00,
        DRM_IOCTL_AMDGPU_INFO = 0x45,
    }
}

impl KernelDescriptor {
    /// LLVM's descriptor has this where ROCr's older structure has a machine version. Zero means that it is not stated.
    pub fn kernarg_size(&self) -> u32 {
        self._sizes[2]
    }
}

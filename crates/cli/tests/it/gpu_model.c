/* Uses the card as ROCr does, through libdrm's calls and KFD's, and prints how far it got. */
#include <drm/amdgpu_drm.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static int kfd, render;
static unsigned gpu;

static void need(int holds, const char *what) {
    if (!holds)
        exit(printf("%s: %s\n", what, strerror(errno)) > 0);
}
#define CALL(name, arguments) need(!ioctl(kfd, AMDKFD_IOC_##name, arguments), #name)

static void *allocate(uint64_t address, uint64_t bytes, unsigned flags) {
    unsigned copies = flags & KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM ? 2 : 1;
    flags |= KFD_IOC_ALLOC_MEM_FLAGS_GTT | KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE | KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE;
    struct kfd_ioctl_alloc_memory_of_gpu_args buffer = {address, copies * bytes, .gpu_id = gpu, .flags = flags};
    CALL(ALLOC_MEMORY_OF_GPU, &buffer);
    CALL(MAP_MEMORY_TO_GPU, (&(struct kfd_ioctl_map_memory_to_gpu_args){buffer.handle, (uintptr_t)&gpu, 1}));
    void *pages = mmap((void *)address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, render, buffer.mmap_offset);
    need(pages != MAP_FAILED, "mmap");
    return pages;
}

int main(int count, char **arguments) {
    const char *mistake = count > 1 ? arguments[1] : "";
    uint64_t page = getpagesize(), packets = count > 2 ? atoi(arguments[2]) : page / 64;
    FILE *id = fopen("/sys/class/kfd/kfd/topology/nodes/1/gpu_id", "r");
    need(id && fscanf(id, "%u", &gpu) == 1, "topology");
    need((kfd = open("/dev/kfd", O_RDWR)) >= 0, "/dev/kfd");
    need((render = open("/dev/dri/renderD128", O_RDWR)) >= 0, "render node");
    struct drm_amdgpu_info_device card;
    need(!ioctl(dup(render), DRM_IOCTL_AMDGPU_INFO, &(struct drm_amdgpu_info){(uintptr_t)&card, sizeof card, AMDGPU_INFO_DEV_INFO}), "info");
    CALL(ACQUIRE_VM, (&(struct kfd_ioctl_acquire_vm_args){render, gpu}));
    if (!strcmp(mistake, "call"))
        CALL(SMI_EVENTS, &(struct kfd_ioctl_smi_events_args){gpu});

    /* In words of 64 bits: amd_queue_t, a signal at 64, its mailbox at 72, a descriptor at 96 and its code at 128. */
    volatile uint64_t *own = allocate(1UL << 33, page, 0);
    volatile uint64_t *ring = allocate(1UL << 34, 64 * packets, KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM);
    struct kfd_ioctl_create_event_args event = {.auto_reset = 1};
    CALL(CREATE_EVENT, &event);
    own[17] = 128;
    own[66] = (uintptr_t)&own[72];
    own[67] = event.event_id;
    own[97] = 8, own[98] = 256, own[102] = 2UL << 33, own[103] = 8;
    /* v[0:1] = s[0:1]; v2 = 1; flat_atomic_add v[0:1], v2; s_endpgm */
    own[128] = 0x7e0202017e000200, own[129] = 0xdd0800007e040281, own[130] = 0xbf81000000000200;
    if (!strcmp(mistake, "loop"))
        own[128] = 0xbf82ffff;
    struct kfd_ioctl_create_queue_args queue = {
        (uintptr_t)ring, (uintptr_t)&own[10], (uintptr_t)&own[16], 0, 128 * packets, gpu, KFD_IOC_QUEUE_TYPE_COMPUTE_AQL, 100};
    CALL(CREATE_QUEUE, &queue);
    volatile uint32_t *doorbells = mmap(0, page, PROT_WRITE, MAP_SHARED, kfd, queue.doorbell_offset);

    /* Barriers and kernels in turn, for more than two laps of the ring. */
    for (uint64_t number = 0; number < 600; number++) {
        volatile uint64_t *packet = memset((void *)&ring[8 * (number % packets)], 0, 64);
        own[65] = 1;
        packet[7] = (uintptr_t)&own[64];
        if (number % 2) {
            packet[1] = 100UL << 32 | 1, packet[2] = 1UL << 32 | 1;
            packet[4] = (uintptr_t)&own[96], packet[5] = strcmp(mistake, "address") ? (uintptr_t)&own[80] : 0x5000;
        }
        packet[0] = number % 2 ? 0x1004000010002 : 3;
        __sync_synchronize();
        doorbells[queue.queue_id] = number + 1;
        struct kfd_event_data data = {.event_id = event.event_id};
        struct kfd_ioctl_wait_events_args wait = {(uintptr_t)&data, 1, 1, strcmp(mistake, "hang") ? 60000 : 1500};
        CALL(WAIT_EVENTS, &wait);
        if (wait.wait_result != KFD_IOC_WAIT_RESULT_COMPLETE || own[65] != 0 || own[16] != number + 1)
            return printf("packet %lu did not end\n", number) > 0;
    }
    return printf("card %x counted %lu\n", card.device_id, own[80]) < 0;
}

/* Talks to the GPUs through ROCr alone: `hsa library`, `hsa queues` or `hsa barrier`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <inttypes.h>
#include <time.h>

#include "findings.h"

#define SIZE_VARIABLE "LIBOMPTARGET_AMDGPU_HSA_QUEUE_SIZE"
enum { SMALLEST = 64, PLUGINS_DEFAULT = 512, LARGEST = 4096, BARRIER_SECONDS = 10, MOST_GPUS = 64 };

/* The library is opened by the name that libomptarget uses, so the loader takes the same file. */
static void *library;
#define CALL(name, ...) ((__typeof__(name) *)symbol(#name))(__VA_ARGS__)

static void *symbol(const char *name) {
  void *address = dlsym(library, name);
  if (!address) {
    say("error the HSA library has no `%s`", name);
    exit(1);
  }
  return address;
}

static const char *in_words(hsa_status_t status) {
  static char words[80];
  const char *text = NULL;
  if (CALL(hsa_status_string, status, &text) != HSA_STATUS_SUCCESS || !text)
    snprintf(words, sizeof words, "status %#x", status);
  else
    snprintf(words, sizeof words, "%.*s", (int)strcspn(text, ":"), text);
  return words;
}

static void must(hsa_status_t status, const char *what) {
  if (status == HSA_STATUS_SUCCESS)
    return;
  say("error `%s` fails with %s", what, in_words(status));
  say("help look in `dmesg` for amdgpu and kfd, and run a program with `HSAKMT_DEBUG_LEVEL=7`");
  exit(1);
}

static struct gpu {
  hsa_agent_t agent;
  char name[64];
  uint32_t most_packets;
} gpus[MOST_GPUS];
static int gpu_count;

static hsa_status_t remember(hsa_agent_t agent, void *unused) {
  (void)unused;
  hsa_device_type_t type;
  must(CALL(hsa_agent_get_info, agent, HSA_AGENT_INFO_DEVICE, &type), "hsa_agent_get_info");
  if (type == HSA_DEVICE_TYPE_GPU && gpu_count < MOST_GPUS) {
    struct gpu *gpu = &gpus[gpu_count++];
    gpu->agent = agent;
    must(CALL(hsa_agent_get_info, agent, HSA_AGENT_INFO_NAME, gpu->name), "hsa_agent_get_info");
    must(CALL(hsa_agent_get_info, agent, HSA_AGENT_INFO_QUEUE_MAX_SIZE, &gpu->most_packets), "hsa_agent_get_info");
  }
  return HSA_STATUS_SUCCESS;
}

/* As the plugin reads it: what is no number leaves the default. */
static uint32_t configured_size(const struct gpu *gpu) {
  const char *text = getenv(SIZE_VARIABLE);
  char *end = NULL;
  unsigned long size = text ? strtoul(text, &end, 10) : 0;
  if (end == text || (size > UINT32_MAX && !strchr(text, '-')))
    size = PLUGINS_DEFAULT;
  return size < gpu->most_packets ? size : gpu->most_packets;
}

static hsa_status_t create(const struct gpu *gpu, uint32_t size, hsa_queue_t **queue) {
  return CALL(hsa_queue_create, gpu->agent, size, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX, UINT32_MAX, queue);
}

/* ROCr may make a queue larger than was asked, to fill a page. */
static hsa_status_t try_size(const struct gpu *gpu, uint32_t *size) {
  hsa_queue_t *queue;
  hsa_status_t status = create(gpu, *size, &queue);
  if (status == HSA_STATUS_SUCCESS) {
    *size = queue->size;
    must(CALL(hsa_queue_destroy, queue), "hsa_queue_destroy");
  }
  return status;
}

static int queues(void) {
  /* One variable serves all GPUs. The sizes are powers of two, so a set of them is a mask. */
  uint32_t granted_by_all = UINT32_MAX;
  for (struct gpu *gpu = gpus; gpu < gpus + gpu_count; ++gpu)
    for (uint32_t size = SMALLEST; size <= LARGEST; size *= 2) {
      uint32_t made = size;
      hsa_status_t status = try_size(gpu, &made);
      if (made == size)
        say("note %s: queue_create(%u): %s", gpu->name, size, in_words(status));
      else
        say("note %s: queue_create(%u): %s, with %u packets", gpu->name, size, in_words(status), made);
      if (status != HSA_STATUS_SUCCESS)
        granted_by_all &= ~size;
    }
  uint32_t best = 0;
  for (uint32_t size = SMALLEST; size <= LARGEST; size *= 2)
    if (granted_by_all & size && (!best || size <= PLUGINS_DEFAULT))
      best = size;
  if (!best) {
    say("error the driver grants no queue of %d to %d packets", SMALLEST, LARGEST);
    return 1;
  }
  say("note the size to use: " SIZE_VARIABLE "=%u", best);
  for (struct gpu *gpu = gpus; gpu < gpus + gpu_count; ++gpu) {
    uint32_t size = configured_size(gpu);
    hsa_status_t status = try_size(gpu, &size);
    if (status != HSA_STATUS_SUCCESS) {
      say("error OpenMP will ask %s for queues of %u packets, and get %s", gpu->name, size, in_words(status));
      say("help run `export " SIZE_VARIABLE "=%u`", best);
      return 1;
    }
  }
  say("note the size in force is %u, which works", configured_size(gpus));
  return 0;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static int barrier(const struct gpu *gpu) {
  hsa_queue_t *queue;
  hsa_signal_t done;
  must(create(gpu, configured_size(gpu), &queue), "hsa_queue_create");
  must(CALL(hsa_signal_create, 1, 0, NULL, &done), "hsa_signal_create");

  uint64_t index = CALL(hsa_queue_add_write_index_relaxed, queue, 1);
  hsa_barrier_and_packet_t *packet = (hsa_barrier_and_packet_t *)queue->base_address + index % queue->size;
  *packet = (hsa_barrier_and_packet_t){.header = HSA_PACKET_TYPE_INVALID, .completion_signal = done};
  /* The header goes last: it hands the packet to the GPU. */
  uint16_t header = HSA_PACKET_TYPE_BARRIER_AND << HSA_PACKET_HEADER_TYPE |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  __atomic_store_n(&packet->header, header, __ATOMIC_RELEASE);
  CALL(hsa_signal_store_screlease, queue->doorbell_signal, index);

  hsa_signal_value_t value;
  for (double end = seconds() + BARRIER_SECONDS; (value = CALL(hsa_signal_load_scacquire, done)) && seconds() < end;)
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  /* The read index is evidence only: a working card may leave it at 0 for a while. */
  say("note %s: barrier value=%" PRId64 " read=%" PRIu64 " write=%" PRIu64, gpu->name, (int64_t)value,
      CALL(hsa_queue_load_read_index_scacquire, queue), CALL(hsa_queue_load_write_index_scacquire, queue));
  if (value) {
    say("error %s did not complete a barrier packet within %d s", gpu->name, BARRIER_SECONDS);
    return 1;
  }
  must(CALL(hsa_queue_destroy, queue), "hsa_queue_destroy");
  return 0;
}

int main(int count, char **words) {
  if (count != 2)
    return 2;
  if (!(library = dlopen("libhsa-runtime64.so", RTLD_NOW))) {
    say("error the HSA library does not load: %s", dlerror());
    say("help install the library that it names; ROCr needs libdrm, libdrm-amdgpu, libelf and libnuma");
    return 1;
  }
  if (!strcmp(words[1], "library")) {
    Dl_info place;
    return !dladdr(symbol("hsa_init"), &place) || puts(place.dli_fname) < 0;
  }

  must(CALL(hsa_init), "hsa_init");
  must(CALL(hsa_iterate_agents, remember, NULL), "hsa_iterate_agents");
  if (!gpu_count || gpu_count < gpus_in_kfd()) {
    say("error ROCr offers %d of the %d GPUs that KFD has", gpu_count, gpus_in_kfd());
    say("help run a program with `HSAKMT_DEBUG_LEVEL=7` to see why it leaves one out");
    return 1;
  }
  if (!strcmp(words[1], "queues"))
    return queues();
  for (int index = 0; index < gpu_count; ++index)
    if (barrier(&gpus[index]))
      return 1;
  return 0;
}

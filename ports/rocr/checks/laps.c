/* Sends barriers round the smallest queue, lap after lap. On gfx8 each odd lap reads the ring's second mapping. */
#include <hsa/hsa.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALLEST = 64, BARRIERS = 600 };

#define MUST(call)                                                                                                     \
  if ((call) != HSA_STATUS_SUCCESS)                                                                                    \
  exit((puts("failed: " #call), 1))

static hsa_status_t keep_gpu(hsa_agent_t agent, void *gpu) {
  hsa_device_type_t type;
  MUST(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  if (type == HSA_DEVICE_TYPE_GPU)
    *(hsa_agent_t *)gpu = agent;
  return HSA_STATUS_SUCCESS;
}

int main(void) {
  hsa_agent_t gpu = {0};
  hsa_queue_t *queue;
  hsa_signal_t left;
  setvbuf(stdout, NULL, _IONBF, 0);
  MUST(hsa_init());
  MUST(hsa_iterate_agents(keep_gpu, &gpu));
  MUST(hsa_queue_create(gpu, SMALLEST, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
  MUST(hsa_signal_create(BARRIERS, 0, NULL, &left));
  printf("a ring of %u packets\n", queue->size);

  for (int sent = 1; sent <= BARRIERS; ++sent) {
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    hsa_barrier_and_packet_t *packet = (hsa_barrier_and_packet_t *)queue->base_address + index % queue->size;
    *packet = (hsa_barrier_and_packet_t){.header = HSA_PACKET_TYPE_INVALID, .completion_signal = left};
    __atomic_store_n(&packet->header, HSA_PACKET_TYPE_BARRIER_AND << HSA_PACKET_HEADER_TYPE, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    while (hsa_signal_wait_scacquire(left, HSA_SIGNAL_CONDITION_EQ, BARRIERS - sent, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED) != BARRIERS - sent)
      ;
  }
  printf("%d barriers completed\n", BARRIERS);
  return 0;
}

// The store with which a queue rings its doorbell.
#include "core/util/utils.h"

void ring(volatile uint32_t *doorbell, uint32_t packet) {
    rocr::atomic::Store(doorbell, packet, std::memory_order_release);
}

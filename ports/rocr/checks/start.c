/* Starts the runtime. Without the kernel's driver, it must say so and not crash. */
#include <hsa/hsa.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    int has_driver = access("/dev/kfd", R_OK | W_OK) == 0;
    hsa_status_t status = hsa_init();
    printf("hsa_init: %#x, %s /dev/kfd\n", status, has_driver ? "with" : "without");
    if (!has_driver)
        return status != HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    return status != HSA_STATUS_SUCCESS || hsa_shut_down() != HSA_STATUS_SUCCESS;
}

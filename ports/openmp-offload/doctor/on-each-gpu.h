/* The `main` of a probe that computes one number on each device. The host gets the same number, in the fallback and
   in the host plugin, so each target region also stores COMPILED_FOR, which differs between the images. */
#include <omp.h>

#include "findings.h"

enum { NOWHERE, HOST, GPU };
#ifdef __AMDGCN__
#define COMPILED_FOR GPU
#else
#define COMPILED_FOR HOST
#endif

static int on_each_gpu(const char *name, int (*compute)(int *where), int right) {
  int devices = omp_get_num_devices();
  if (!devices || devices < gpus_in_kfd()) {
    say("error OpenMP has %d devices, and KFD %d GPUs", devices, gpus_in_kfd());
    say("help run a program with `LIBOMPTARGET_INFO=-1`; without a device it falls back to the host, and hides that");
    return 1;
  }
  for (int device = 0; device < devices; ++device) {
    omp_set_default_device(device);
    int where = NOWHERE, result = compute(&where);
    say("note %s=%d devices=%d default=%d", name, result, devices, omp_get_default_device());
    if (where == HOST)
      say("error the target region ran on the host, not on a GPU");
    else if (where != GPU)
      say("error what the kernel stored on device %d did not come back", device);
    else if (result != right)
      say("error device %d gives %s=%d, and %d is right", device, name, result, right);
    else
      continue;
    return 1;
  }
  return 0;
}

/* gfx8 has no SVM, so this program answers that one call of KFD itself, and looks at the range that ROCr sends. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <linux/kfd_ioctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct kfd_ioctl_svm_args sent;

int ioctl(int file, unsigned long request, void *argument) {
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || _IOC_NR(request) != _IOC_NR(AMDKFD_IOC_SVM))
    return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(file, request, argument);
  sent = *(struct kfd_ioctl_svm_args *)argument;
  return 0;
}

int main(void) {
  size_t size = getpagesize();
  char *page = aligned_alloc(size, size);
  hsa_amd_svm_attribute_pair_t attribute = {HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 1};
  if (hsa_init() != HSA_STATUS_SUCCESS)
    return puts("failed: hsa_init"), 1;
  if (hsa_amd_svm_attributes_set(page + size - 1, 1, &attribute, 1) != HSA_STATUS_SUCCESS)
    return puts("the range was refused"), 1;
  printf("%llu bytes at offset %lld\n", sent.size, sent.start_addr - (uintptr_t)page);
  return sent.start_addr != (uintptr_t)page || sent.size != size;
}

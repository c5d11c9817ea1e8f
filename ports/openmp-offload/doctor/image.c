/* A program whose GPU images hold no code, so that it needs no device library. It prints how many devices libomptarget
   accepts them for. Given a file name, it also writes a copy of itself there whose images claim to be version 5. */
#include <dlfcn.h>
#include <elf.h>
#include <omp.h>

#include "findings.h"

#pragma omp declare target
int only_content = 1;
#pragma omp end declare target

enum { AMDGPU_HSA = 64, FIRST_VERSION = 2, MOST_BYTES = 16 << 20 };

static int survey(const char *self, const char *copy) {
  unsigned char *bytes = malloc(MOST_BYTES);
  FILE *in = fopen(self, "rb"), *out = fopen(copy, "wb");
  if (!bytes || !in || !out)
    return 0;
  size_t size = fread(bytes, 1, MOST_BYTES, in);
  for (size_t at = 0; at + sizeof(Elf64_Ehdr) <= size; ++at) {
    Elf64_Ehdr header;
    memcpy(&header, bytes + at, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) || header.e_ident[EI_OSABI] != AMDGPU_HSA || header.e_machine != EM_AMDGPU)
      continue;
    printf("version %d\n", header.e_ident[EI_ABIVERSION] + FIRST_VERSION);
    bytes[at + EI_ABIVERSION] = 5 - FIRST_VERSION;
  }
  return fwrite(bytes, 1, size, out) == size && !fclose(out);
}

int main(int count, char **words) {
  Dl_info runtime;
  if (count > 1 && !survey(words[0], words[1]))
    return 2;
  if (dladdr(dlsym(RTLD_DEFAULT, "__tgt_register_lib"), &runtime))
    printf("runtime %s\n", runtime.dli_fname);
  printf("devices %d\n", omp_get_num_devices());
  return 0;
}

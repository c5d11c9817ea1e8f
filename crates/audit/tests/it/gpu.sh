#!/bin/sh
# Has clang 22 write programs with AMDGPU images into the current directory.
set -e
cat > omp.c <<'END'
#ifdef __AMDGCN__
/* Debian has no device runtime, and these are all that a plain target region calls. */
#pragma omp begin declare target
int __kmpc_target_init(void *kernel, void *launch) { return -1; }
void __kmpc_target_deinit(void) {}
#pragma omp end declare target
#endif
void fill(int *x, int *y) {
#pragma omp target map(tofrom : x[0:1])
  x[0] = 42;
#pragma omp target map(tofrom : x[0:1], y[0:1])
  y[0] = x[0];
}
END
cat > k.hip <<'END'
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);
extern "C" __attribute__((global)) void scale(float *x, int by) { x[__builtin_amdgcn_workgroup_size_x()] *= by; }
END
echo 'kernel void store(global int *x, char c) { *x = c; }' > k.cl

host() { clang-22 --target=loongarch64-linux-gnu -fPIC -nogpulib -nogpuinc "$@"; }
omp() { host -fopenmp -shared -nostdlib omp.c "$@"; }
omp --offload-arch=gfx803 -mcode-object-version=4 -o v4.so
omp --offload-arch=gfx803,gfx906:xnack- -mcode-object-version=5 -o fat.so
omp --offload-arch=gfx803 -c -o omp.o
host -c k.hip --offload-arch=gfx803,gfx1100 -o hip.o
host -c k.hip --offload-arch=gfx803,gfx1100 --offload-compress -o packed.o
for gpu in gfx700 gfx803 gfx90a:sramecc+:xnack- gfx1030 gfx1201 gfx9-4-generic; do
    clang-22 --target=amdgcn-amd-amdhsa -mcpu=$gpu -nogpulib k.cl -o "$gpu.hsaco"
done

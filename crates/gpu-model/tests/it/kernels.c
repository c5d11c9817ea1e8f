typedef unsigned u32;
#define GLOBAL __attribute__((address_space(1)))
#define LDS __attribute__((address_space(3), loader_uninitialized))
#define KERNEL(name) __attribute__((amdgpu_kernel, visibility("default"))) void name(GLOBAL u32 *out)
#define ITEM __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define BARRIER \
    (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
     __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))

static LDS u32 shared[256];

/* For groups of 8 by 4 by 3 in a grid of 10 by 5 by 4. */
KERNEL(places) {
    u32 x = GROUP * 8 + ITEM, y = __builtin_amdgcn_workgroup_id_y() * 4 + __builtin_amdgcn_workitem_id_y();
    u32 z = __builtin_amdgcn_workgroup_id_z() * 3 + __builtin_amdgcn_workitem_id_z();
    out[x + 10 * y + 50 * z] += x + 10 * y + 50 * z + 1;
}

KERNEL(collatz) {
    u32 steps = 0;
    for (u32 n = ITEM + 1; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    out[ITEM] = steps;
}

/* The first wave is far behind the others when they come to the barrier. */
KERNEL(mirror) {
    for (volatile u32 delay = ITEM < 64 ? 200 : 0; delay; delay--) {}
    shared[ITEM] = 1000 * GROUP + ITEM;
    BARRIER;
    out[256 * GROUP + ITEM] = shared[255 - ITEM];
}

KERNEL(atomics) {
    if (ITEM < 2)
        shared[ITEM] = 0;
    BARRIER;
    __atomic_fetch_add(&shared[0], ITEM, __ATOMIC_RELAXED);
    for (u32 seen = 0; !__atomic_compare_exchange_n(&shared[1], &seen, seen + 2, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {}
    BARRIER;
    if (ITEM < 2)
        __atomic_fetch_add(&out[ITEM], shared[ITEM], __ATOMIC_RELAXED);
    __atomic_fetch_min((GLOBAL int *)&out[2], 5 - (int)ITEM, __ATOMIC_RELAXED);
    __atomic_fetch_max(&out[3], 5 - ITEM, __ATOMIC_RELAXED);
    __atomic_fetch_add((GLOBAL unsigned long *)&out[4], 1UL << 31, __ATOMIC_RELAXED);
    for (u32 seen = 0; !__atomic_compare_exchange_n(&out[6], &seen, seen + 3, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {}
}

static __attribute__((noinline)) u32 add_to(u32 *place, u32 more) { return *place += more; }

/* One function gets flat pointers into scratch, LDS and global memory. */
KERNEL(calls) {
    u32 own[40];
    for (u32 i = 0; i < 40; i++)
        own[i] = i * ITEM;
    shared[ITEM] = 7;
    add_to(&own[ITEM % 40], add_to((u32 *)&shared[ITEM], ITEM));
    add_to((u32 *)&out[128 * GROUP + ITEM], own[ITEM % 40]);
}

typedef struct __attribute__((packed)) { char first; unsigned long wide; unsigned short narrow; } Packed;
static __attribute__((noinline)) u32 sum(Packed *packed) { return packed->wide + packed->narrow; }

/* Clang must split these, both for DS instructions and for flat ones. */
KERNEL(packed) {
    __attribute__((address_space(3))) Packed *own = (__attribute__((address_space(3))) Packed *)shared + ITEM;
    own->wide = ITEM * 0x10101;
    own->narrow = 0x203;
    out[ITEM] = sum((Packed *)own);
}

KERNEL(lanes) {
    out[ITEM] = __builtin_amdgcn_ds_bpermute(4 * (ITEM + 5), ITEM);
    out[64 + ITEM] = __builtin_amdgcn_update_dpp(99, ITEM, 0x113, 0xf, 0xf, 0);
    out[128 + ITEM] = __builtin_amdgcn_readlane(3 * ITEM, 40);
    if (ITEM % 3 == 1) {
        unsigned long active = __builtin_amdgcn_read_exec();
        out[192 + ITEM] = __builtin_amdgcn_mbcnt_hi(active >> 32, __builtin_amdgcn_mbcnt_lo(active, 0));
    }
}

KERNEL(subnormal) { out[0] = __builtin_bit_cast(u32, __builtin_bit_cast(float, out[0] + 5) * 3); }

KERNEL(mode) { __asm__ volatile("s_getreg_b32 %0, hwreg(HW_REG_MODE)" : "=s"(*out)); }

KERNEL(answer) { *out = 42; }

KERNEL(past_arguments) {
    const __attribute__((address_space(4))) u32 *implicit = __builtin_amdgcn_implicitarg_ptr();
    out[0] = implicit[13];
    out[1] = implicit[14];
    out[2] = implicit[50];
}

KERNEL(unwritten_lds) { *out = shared[*out]; shared[out[1]] = 1; }
KERNEL(unknown) { __asm__ volatile("s_rfe_b64 s[0:1]"); }
KERNEL(stray) { out[-1 - (long)ITEM] = 1; }
KERNEL(stray_lds) { ((volatile __attribute__((address_space(3))) u32 *)shared)[*out + 4000] = 1; }
KERNEL(stray_stack) { volatile u32 own[4]; own[*out + 100000] = 1; }
KERNEL(stray_jump) { __asm__ volatile("s_mov_b32 s0, 0\n s_mov_b32 s1, 1\n s_setpc_b64 s[0:1]"); }
KERNEL(stray_register) { __asm__ volatile("v_mov_b32 v200, 0"); }
KERNEL(stray_scalar) { __asm__ volatile("s_mov_b32 s16, 0"); }
KERNEL(unaligned_lds) { __asm__ volatile("s_mov_b32 m0, -1\n ds_read_b64 v[0:1], %0" : : "v"(&shared[1])); }
KERNEL(unaligned_flat) { add_to((u32 *)((char *)shared + *out + 2), 1); }
KERNEL(negative_offset) {
    volatile u32 own[4];
    own[*out] = 1;
    __asm__ volatile("buffer_store_dword v0, %0, s[0:3], 0 offen offset:8" : : "v"(-4));
}
KERNEL(skip_vectors) { __asm__ volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 1"); }
KERNEL(many_registers) { __asm__ volatile("" : : : "v64"); }
KERNEL(small_m0) { __asm__ volatile("s_mov_b32 m0, 0\n ds_write_b32 v0, v0"); }
KERNEL(endless) { while (!*(volatile GLOBAL u32 *)out) {} }
KERNEL(trap) { __builtin_trap(); }

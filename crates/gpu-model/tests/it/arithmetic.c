/* Each row is a kernel on the card and a function on the host. An item is three inputs and a result, of 64 bits each. */
typedef unsigned long u64;
typedef long i64;
typedef unsigned u32;
typedef unsigned short u16;
typedef unsigned char u8;
#define INLINE static inline __attribute__((always_inline))

INLINE float F(u64 bits) { return __builtin_bit_cast(float, (u32)bits); }
INLINE double D(u64 bits) { return __builtin_bit_cast(double, bits); }
INLINE _Float16 H(u64 bits) { return __builtin_bit_cast(_Float16, (u16)bits); }
/* The bits of a NaN differ between machines. */
INLINE u64 f(float x) { return x != x ? 1 : __builtin_bit_cast(u32, x); }
INLINE u64 d(double x) { return x != x ? 1 : __builtin_bit_cast(u64, x); }
INLINE u64 h(_Float16 x) { return x != x ? 1 : __builtin_bit_cast(u16, x); }
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define RELATIONS(x, y) (((x) < (y)) | ((x) <= (y)) << 1 | ((x) == (y)) << 2 | ((x) > (y)) << 3 | !((x) >= (y)) << 4)
#define FITS(x, limit) (__builtin_fabs(x) < (limit) ? (x) : 0)

#define ROWS(X) \
    X(add, a + b - c) \
    X(multiply, a * b + c) \
    X(multiply_high, (u64)((unsigned __int128)a * b >> 64) ^ (u64)((i64)(int)a * (int)c)) \
    X(multiply_24, (a & 0xffffff) * (b & 0xffffff) + (u32)(((int)a >> 17) * ((int)c >> 16))) \
    X(divide_32, (u32)a / ((u32)b | 1) + ((u64)(u32)((int)(a & ~1UL | 1) % ((int)c ? (int)c : 3)) << 32)) \
    X(divide_64, a / (b ? b : 7)) \
    X(remainder_64, (u64)((i64)(a | 1) % (i64)(b ? b : 7))) \
    X(divide_16, (u16)a / ((u16)b | 1) + (u64)((short)a / ((signed char)c | 1))) \
    X(logic, (a & b | ~a & c) ^ ~(b | c >> 7)) \
    X(shift_64, a << (c & 63) ^ b >> (c >> 8 & 63) ^ (u64)((i64)a >> (b & 63))) \
    X(shift_32, (u32)a << (c & 31) ^ (u32)b >> (c >> 8 & 31) ^ (u32)((int)a >> (b & 31))) \
    X(rotate, __builtin_rotateleft32(a, b) + __builtin_rotateright64(b, c)) \
    X(fields, ((u32)a >> 5 & 0x7ff) + (u64)((int)((u32)b << 7) >> 20) + ((u32)c & (1U << (a & 31)) - 1)) \
    X(count, __builtin_popcountl(a) | __builtin_clzg(b, 64) << 8 | __builtin_ctzg(c, 64) << 16 | __builtin_clrsb(a) << 24) \
    X(reverse, __builtin_bswap64(a) ^ __builtin_bitreverse64(b) ^ __builtin_bswap16(c)) \
    X(extremes, (u32)MIN(MIN((int)a, (int)b), (int)c) ^ (u64)MAX((u32)a, MAX((u32)b, (u32)c)) << 32 ^ MIN(a, b) ^ MAX((i64)b, (i64)c)) \
    X(clamp, (u32)MIN(MAX((int)a, -100), 5000) + ((u64)MIN(MAX((u32)b, 9U), 70000U) << 32)) \
    X(saturate, __builtin_elementwise_add_sat((u32)a, (u32)b) ^ (u64)__builtin_elementwise_sub_sat((u32)b, (u32)c) << 32) \
    X(bytes, (u8)((a >> 8) + (b >> 16)) | (u32)(u16)((u16)(a >> 16) * (u16)c) << 16 | (u64)((signed char)(b >> 8) + (short)(c >> 16)) << 32) \
    X(shorts, (u16)((u16)a >> (b & 15)) | (u64)(u16)((short)b >> (c & 15)) << 16 | (u64)(u16)MAX((short)a, (short)c) << 32) \
    X(compare_integers, RELATIONS(a, b) | RELATIONS((i64)b, (i64)c) << 5 | RELATIONS((int)a, (int)c) << 10 | RELATIONS((u16)a, (u16)b) << 15) \
    X(compare_floats, RELATIONS(F(a), F(b)) | RELATIONS(D(b), D(c)) << 5 | RELATIONS(H(a), H(c)) << 10) \
    X(classify, __builtin_fpclassify(1, 2, 3, 4, 5, F(a)) | __builtin_fpclassify(1, 2, 3, 4, 5, D(b)) << 4 | __builtin_isfpclass(D(c), 0x91) << 8) \
    X(float_sum, f(F(a) * F(b) - __builtin_fabsf(F(c)))) \
    X(float_fused, f(__builtin_fmaf(F(a), -F(b), F(c)))) \
    X(float_divide, f(F(a) / F(b))) \
    X(float_root, f(__builtin_sqrtf(F(a)))) \
    X(float_round, f(__builtin_floorf(F(a))) ^ f(__builtin_ceilf(F(b))) << 32 ^ f(__builtin_rintf(F(c))) << 16 ^ f(__builtin_truncf(F(c)))) \
    X(float_scale, f(__builtin_ldexpf(F(a), (int)b % 300))) \
    X(double_sum, d(D(a) * D(b) - __builtin_fabs(D(c)))) \
    X(double_fused, d(__builtin_fma(D(a), -D(b), D(c)))) \
    X(double_divide, d(D(a) / D(b))) \
    X(double_root, d(__builtin_sqrt(D(a)))) \
    X(double_round, d(__builtin_floor(D(a))) ^ d(__builtin_ceil(D(b))) * 3 ^ d(__builtin_rint(D(c))) * 5 ^ d(__builtin_trunc(D(c)))) \
    X(double_scale, d(__builtin_ldexp(D(a), (int)b % 2200))) \
    X(half_sum, h((_Float16)(H(a) * H(b)) + H(c)) | h((_Float16)F(a)) << 16 | f(H(b)) << 32) \
    X(to_float, f((int)a) ^ f((u32)b) << 32 ^ f((i64)c) * 3 ^ f((u8)(a >> 8)) ^ f(D(b)) << 8) \
    X(to_double, d((int)a) ^ d((u32)b) * 3 ^ d(c) * 5 ^ d(F(a)) * 7) \
    X(to_integer, (u32)(int)FITS(F(a), 2e9) ^ (u64)(i64)FITS(D(b), 9e18) ^ (u64)(i64)FITS(F(c), 9e18) * 3)

#ifdef __AMDGCN__
#define GLOBAL __attribute__((address_space(1)))
/* In the second kernel a wave has one item, so clang gives it to the scalar unit where it can. */
#define KERNEL(name, index, value) \
    __attribute__((amdgpu_kernel, visibility("default"))) void name(GLOBAL u64 *items) { \
        items += 4 * (index); \
        u64 a = items[0], b = items[1], c = items[2]; \
        items[3] = (value); \
    }
#define X(name, value) \
    KERNEL(vector_##name, __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x(), value) \
    KERNEL(scalar_##name, __builtin_amdgcn_workgroup_id_x(), value)
ROWS(X)
#else
#include <stdio.h>
int main(void) {
    static u64 items[4096][4];
    size_t count = fread(items, sizeof *items, 4096, stdin);
#define X(name, value) \
    printf(#name); \
    for (size_t i = 0; i < count; i++) { \
        u64 a = items[i][0], b = items[i][1], c = items[i][2]; \
        printf(" %lu", (u64)(value)); \
    } \
    puts("");
    ROWS(X)
}
#endif

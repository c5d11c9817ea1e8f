#include <cstdio>

int main() { std::printf("#define TOOL_VECTOR_BITS %d\n", __loongarch_simd_width); }

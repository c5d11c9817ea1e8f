#include <cstdio>
#include <stdexcept>
#include <thread>

#include "tool.h"

extern "C" int answer(), fetched();

int main() {
  std::thread([] {
    try {
      throw std::runtime_error("unpatched");
    } catch (const std::exception& error) {
      std::printf("%s %d %d %d %d\n", error.what(), answer(), fetched(), __loongarch_simd_width, TOOL_VECTOR_BITS);
    }
  }).join();
}

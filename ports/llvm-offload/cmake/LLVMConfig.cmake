# Debian's llvm-22-dev cannot be installed for two architectures. Its headers and CMake modules serve both: they differ
# only in naming the native target, which offload/ never asks for. So take the build machine's, and the target's library.
include(/usr/lib/llvm-22/lib/cmake/llvm/LLVMConfig.cmake)

find_library(TARGET_LIBLLVM NAMES libLLVM.so.${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR} REQUIRED)
get_target_property(configuration LLVM IMPORTED_CONFIGURATIONS)
set_property(TARGET LLVM PROPERTY IMPORTED_LOCATION_${configuration} "${TARGET_LIBLLVM}")

# Left to itself, offload/ would find the build machine's libomp.so beside those modules.
find_library(LIBOMP_STANDALONE NAMES libomp.so.5 libomp.so REQUIRED)

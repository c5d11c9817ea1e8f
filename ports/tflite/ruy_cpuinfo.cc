// ruy's view of the CPU, without the cpuinfo library. That knows no LoongArch chip, and would print an error on each run.

#include "ruy/cpuinfo.h"

namespace ruy {

CpuInfo::~CpuInfo() = default;

// The sizes that ruy assumes for a CPU that it cannot identify.
const CpuCacheParams& CpuInfo::CacheParams() {
  cache_params_.local_cache_size = 32 * 1024;
  cache_params_.last_level_cache_size = 512 * 1024;
  return cache_params_;
}

bool CpuInfo::NeonDotprod() { return false; }
bool CpuInfo::Sse42() { return false; }
bool CpuInfo::Avx() { return false; }
bool CpuInfo::Avx2Fma() { return false; }
bool CpuInfo::Avx512() { return false; }
bool CpuInfo::AvxVnni() { return false; }
bool CpuInfo::CurrentCpuIsA55ish() { return false; }
bool CpuInfo::CurrentCpuIsX1() { return false; }

}  // namespace ruy

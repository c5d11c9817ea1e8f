#include <ml_dtypes/include/float8.h>

int main(int one, char**) {
  return float(ml_dtypes::float8_e4m3fn(one * 3.3f)) != 3.25f || float(ml_dtypes::float8_e5m2(one * 3.3f)) != 3.5f;
}

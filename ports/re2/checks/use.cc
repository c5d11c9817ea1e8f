#include <re2/re2.h>

int main() {
  int model = 0;
  return !RE2::FullMatch("龙芯 3A6000", "\\p{Han}+ 3A(\\d+)", &model) || model != 6000 || RE2::FullMatch("ab", "a");
}

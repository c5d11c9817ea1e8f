#include <absl/container/flat_hash_map.h>
#include <absl/crc/crc32c.h>
#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

int main() {
  absl::flat_hash_map<std::string, int> squares;
  for (int at = 0; at < 1000; at++) squares[absl::StrCat(at)] = at * at;
  return squares.at("999") != 998001 || absl::NotFoundError("x").ToString() != "NOT_FOUND: x" ||
         absl::ComputeCrc32c("123456789") != absl::crc32c_t(0xe3069283);
}

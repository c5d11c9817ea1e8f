#include <sstream>
#include <system_error>

// Each of these goes wrong between two copies of the C++ runtime.
struct Printer {
  Printer();
  std::ostringstream out;
};
std::error_code absent();
[[noreturn]] void raise(const Printer &printer);

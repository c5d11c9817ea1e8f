// What one library makes, and another uses and destroys.
#include <sstream>
#include <system_error>

struct Printer {
    Printer();
    std::ostringstream out;
};

std::error_code failure();

// It is linked with nothing of the program that opens it.
#include <sstream>
#include <system_error>

extern "C" bool print(std::ostringstream *out, std::error_code code) {
    *out << 1.5;
    delete out;
    return code == make_error_code(std::errc::invalid_argument);
}

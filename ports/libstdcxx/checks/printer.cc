#include "printer.h"

Printer::Printer() {}

std::error_code failure() { return make_error_code(std::errc::invalid_argument); }

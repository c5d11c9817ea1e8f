#include "framework.h"

Printer::Printer() { out << 2 << '.'; }

std::error_code absent() { return std::make_error_code(std::errc::no_such_file_or_directory); }

void raise(const Printer &printer) { throw std::runtime_error(printer.out.str()); }

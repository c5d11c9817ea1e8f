#include "printer.h"

extern "C" int use() {
    for (int turn = 0; turn < 3; turn++) {
        Printer printer;
        printer.out << 1.5;
        if (printer.out.str() != "1.5") return 1;
    }
    return failure() != make_error_code(std::errc::invalid_argument);
}

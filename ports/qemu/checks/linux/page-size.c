#include "check.h"

int main(void) {
    CHECK(getauxval(AT_PAGESZ) == PAGE);
    printf("%zu\n", PAGE);
}

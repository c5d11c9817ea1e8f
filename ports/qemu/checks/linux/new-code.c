#include "check.h"

int main(void) {
    uint32_t *code = mmap(0, PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    code += PAGE / sizeof *code - 2;
    for (uint32_t value = 1; value < 4; value++) {
        code[0] = 0x03800004 | value << 10; // li.w $a0, value
        code[1] = 0x4c000020;               // ret
        __asm__ volatile("ibar 0" ::: "memory");
        CHECK(((uint32_t (*)(void))code)() == value);
    }
}

// 1 + 2 * 1000 + 3 instructions.
    .globl _start
_start:
    li.w $t0, 1000
1:  addi.w $t0, $t0, -1
    bnez $t0, 1b
    li.w $a7, 93 // exit
    li.w $a0, 0
    syscall 0

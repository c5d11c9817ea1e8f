// Makes the access ACCESS at an aligned address, says so, and makes it again one byte further.
    .data
message:
    .ascii "aligned\n"
    .balign 32
memory:
    .zero 64

    .text
    .globl _start
_start:
    la.local $s0, memory
    ACCESS, $s0, 0
    li.w $a7, 64 // write
    li.w $a0, 1
    la.local $a1, message
    li.w $a2, 8
    syscall 0
    addi.d $s0, $s0, 1
    ACCESS, $s0, 0
    li.w $a7, 93 // exit
    li.w $a0, 0
    syscall 0

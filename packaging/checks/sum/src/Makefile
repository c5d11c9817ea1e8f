sum: sum.c

#include <stdio.h>

int main(int argc, char **argv) { return printf("%d\n", 6 * argc) < 0; }

/* Allocates, formats, parses and sorts. It fails if the result is out of order. */
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 100000, ROUNDS = 8 };

static int compare(const void *a, const void *b) { return (*(long *)a > *(long *)b) - (*(long *)a < *(long *)b); }

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        long *numbers = malloc(COUNT * sizeof *numbers);
        for (int i = 0; i < COUNT; i++) {
            char text[32];
            snprintf(text, sizeof text, "%ld", random());
            numbers[i] = strtol(text, 0, 10);
        }
        qsort(numbers, COUNT, sizeof *numbers, compare);
        for (int i = 1; i < COUNT; i++)
            if (numbers[i - 1] > numbers[i])
                return 1;
        free(numbers);
    }
}

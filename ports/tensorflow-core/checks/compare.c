/* compare EXPECTED FOUND TOLERANCE: two .npy files of floats that tf-run-graph wrote. Prints where the greatest value
   is, and the largest difference as a part of the range. Exits with 1 if that is above TOLERANCE, and 2 on other faults. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words)
{
    FILE *files[2];
    char headers[2][1024] = {"", ""};
    for (int at = 0; at < 2; at++)
        if (count != 4 || !(files[at] = fopen(words[at + 1], "rb")) || fseek(files[at], 10, SEEK_SET) ||
            !fgets(headers[at], sizeof *headers, files[at]))
            return 2;
    if (strcmp(headers[0], headers[1]) || !strstr(headers[0], "<f4"))
        return 2;

    float expected, found, least = INFINITY, most = -INFINITY, best = -INFINITY, worst = 0;
    long size = 0, best_at = 0;
    for (; fread(&expected, sizeof expected, 1, files[0]); size++) {
        if (!fread(&found, sizeof found, 1, files[1]) || !isfinite(found) || !isfinite(expected))
            return 2;
        least = fminf(least, expected), most = fmaxf(most, expected), worst = fmaxf(worst, fabsf(found - expected));
        if (found > best)
            best = found, best_at = size;
    }
    if (!size || getc(files[1]) != EOF)
        return 2;
    printf("greatest at %ld; differs by %.2g of the range\n", best_at, worst ? worst / (most - least) : 0);
    return worst > atof(words[3]) * (most - least);
}

/* A picture comes back from lossless coding as it was. */
#include <string.h>
#include <webp/decode.h>
#include <webp/encode.h>

enum { SIDE = 37 };

int main(void) {
    static uint8_t picture[SIDE * SIDE * 3];
    for (size_t at = 0; at < sizeof picture; at++) picture[at] = at * at / 7;
    uint8_t *coded;
    size_t size = WebPEncodeLosslessRGB(picture, SIDE, SIDE, SIDE * 3, &coded);
    int width, height;
    uint8_t *decoded = WebPDecodeRGB(coded, size, &width, &height);
    return !decoded || width != SIDE || height != SIDE || memcmp(decoded, picture, sizeof picture) != 0;
}

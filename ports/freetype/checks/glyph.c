/* An O has ink at its side and none in its middle. */
#include <ft2build.h>
#include FT_FREETYPE_H

int main(void) {
    FT_Library library;
    FT_Face face;
    if (FT_Init_FreeType(&library) || FT_New_Face(library, "font.ttf", 0, &face) || FT_Set_Pixel_Sizes(face, 0, 64) ||
        FT_Load_Char(face, 'O', FT_LOAD_RENDER))
        return 2;
    FT_Bitmap *glyph = &face->glyph->bitmap;
    unsigned char *row = glyph->buffer + glyph->rows / 2 * glyph->pitch;
    return row[3] != 255 || row[glyph->width / 2] != 0;
}

/* sRGB's red is (54.3, 80.8, 69.9) in Lab under D50. */
#include <lcms2.h>

int main(void) {
    cmsHTRANSFORM transform =
        cmsCreateTransform(cmsCreate_sRGBProfile(), TYPE_RGB_8, cmsCreateLab4Profile(NULL), TYPE_Lab_DBL, INTENT_PERCEPTUAL, 0);
    cmsCIELab found;
    cmsDoTransform(transform, (unsigned char[]){255, 0, 0}, &found, 1);
    return !(cmsDeltaE(&found, &(cmsCIELab){54.3, 80.8, 69.9}) < 0.5);
}

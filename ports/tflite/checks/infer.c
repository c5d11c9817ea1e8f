// infer write|compare|draw MODEL FILE THREADS PICTURE
//
// Runs an image model on a drawn face, and writes all its outputs to FILE or compares them with those in FILE.
// `draw` writes only the picture.
// The status is 0 if they agree, 1 if they differ, and 2 if the model did not run.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/lite/c/c_api.h"

// Shares of an output's range. The library for x86-64 does not round a quantized sum as ruy's portable code does, and an
// int8 output then ends a step or two away.
#define FLOAT_TOLERANCE 1e-4
#define INT8_TOLERANCE (4.0 / 256)

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "error: cannot %s\n", what);
  exit(2);
}

static int in_ellipse(int x, int y, int cx, int cy, int rx, int ry) {
  return (x - cx) * (x - cx) * ry * ry + (y - cy) * (y - cy) * rx * rx < rx * rx * ry * ry;
}

// Whole numbers and a division by 256, so every machine gets the same bits. `picture` moves the face.
static void draw(float *pixels, int height, int width, int picture) {
  static const int skin[] = {214, 170, 140};
  unsigned noise = 1;
  for (int at = 0; at < height * width * 3; at++) {
    int x = at / 3 % width * 100 / width - picture, y = at / 3 / width * 100 / height, level = 40 + y;
    if (in_ellipse(x, y, 50, 50, 28, 38)) level = skin[at % 3] - x / 3;
    if (in_ellipse(x, y, 38, 42, 5, 3) || in_ellipse(x, y, 62, 42, 5, 3) || in_ellipse(x, y, 50, 70, 11, 3)) level = 35;
    noise = noise * 1664525 + 1013904223;
    pixels[at] = (float)(level + (int)(noise >> 28)) / 256;
  }
}

static int agrees(const char *name, const float *actual, const float *expected, size_t count, double tolerance) {
  double low = expected[0], high = expected[0], worst = 0;
  int finite = 1;
  for (size_t at = 0; at < count; at++) {
    finite &= isfinite(actual[at]) && isfinite(expected[at]);
    low = fmin(low, expected[at]);
    high = fmax(high, expected[at]);
    worst = fmax(worst, fabs((double)actual[at] - expected[at]));
  }
  // A single score has no range, so its size stands in. An output of zeros would prove nothing.
  double range = count == 1 ? fabs(high) : high - low;
  printf("  %s: %zu values, range %.4g, largest difference %.2g of it\n", name, count, range, worst / range);
  return finite && range > 0 && worst <= tolerance * range;
}

int main(int count, char **words) {
  require(count == 6, "read the arguments");
  int draws = !strcmp(words[1], "draw"), writes = draws || !strcmp(words[1], "write"), all_agree = 1;
  FILE *file = fopen(words[3], writes ? "wb" : "rb");
  require(file != NULL, "open the file of outputs");
  TfLiteModel *model = TfLiteModelCreateFromFile(words[2]);
  require(model != NULL, "load the model");
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, atoi(words[4]));
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, options);
  require(interpreter && TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk, "prepare the model");

  TfLiteTensor *input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  require(TfLiteTensorType(input) == kTfLiteFloat32 && TfLiteTensorNumDims(input) == 4 &&
              TfLiteTensorDim(input, 0) == 1 && TfLiteTensorDim(input, 3) == 3,
          "give this model a picture");
  draw(TfLiteTensorData(input), TfLiteTensorDim(input, 1), TfLiteTensorDim(input, 2), atoi(words[5]));
  if (draws) {
    require(fwrite(TfLiteTensorData(input), TfLiteTensorByteSize(input), 1, file) == 1 && fclose(file) == 0, "write the picture");
    return 0;
  }
  require(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk, "run the model");

  require(TfLiteInterpreterGetOutputTensorCount(interpreter) > 0, "find an output");
  for (int at = 0; at < TfLiteInterpreterGetOutputTensorCount(interpreter); at++) {
    const TfLiteTensor *output = TfLiteInterpreterGetOutputTensor(interpreter, at);
    size_t size = TfLiteTensorByteSize(output);
    require(TfLiteTensorType(output) == kTfLiteFloat32 && size > 0, "compare this output");
    if (writes) {
      require(fwrite(TfLiteTensorData(output), size, 1, file) == 1, "write an output");
      continue;
    }
    float *expected = malloc(size);
    require(expected && fread(expected, size, 1, file) == 1, "read an output");
    all_agree &= agrees(TfLiteTensorName(output), TfLiteTensorData(output), expected, size / sizeof(float),
                        strstr(words[2], "_int8") ? INT8_TOLERANCE : FLOAT_TOLERANCE);
    free(expected);
  }
  require(writes ? fclose(file) == 0 : fgetc(file) == EOF, "reach the end of the outputs");
  TfLiteInterpreterDelete(interpreter);
  return !all_agree;
}

// convolution SIDE CHANNELS FILTERS TIMES: runs TensorFlow's 3 x 3 convolution that often on a square picture with a
// border of zeros, and compares the result with plain loops. The values are small whole numbers, so it is exact.

#include <cstdlib>

#include "xla/backends/cpu/runtime/convolution_lib.h"

XLA_CPU_DEFINE_CONV2D(float);

// Stands for each function of the libraries that the program is linked without.
extern "C" void absent() { std::abort(); }

int main(int count, char** words) {
  if (count != 5) return 2;
  const int side = std::atoi(words[1]), channels = std::atoi(words[2]), filters = std::atoi(words[3]);
  Eigen::VectorXf input(side * side * channels), kernel(9 * channels * filters), output(side * side * filters);
  for (int at = 0; at < input.size(); at++) input[at] = at % 7 - 3;
  for (int at = 0; at < kernel.size(); at++) kernel[at] = at % 11 - 5;
  for (int times = std::atoi(words[4]); times > 0; times--) {
    xla::cpu::internal::EigenConv2D<float>(nullptr, output.data(), input.data(), kernel.data(), 1, side, side, channels, 3, 3,
                                           channels, filters, side, side, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, [] {});
  }
  for (int at = 0; at < output.size(); at++) {
    float sum = 0;
    for (int tap = 0; tap < 9; tap++) {
      const int y = at / filters / side + tap / 3 - 1, x = at / filters % side + tap % 3 - 1;
      if (y < 0 || y >= side || x < 0 || x >= side) continue;
      for (int channel = 0; channel < channels; channel++) {
        sum += input[(y * side + x) * channels + channel] * kernel[(tap * channels + channel) * filters + at % filters];
      }
    }
    if (sum != output[at]) return 1;
  }
}

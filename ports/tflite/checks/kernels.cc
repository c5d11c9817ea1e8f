// Compares the vector kernels with the portable code, on seeded shapes that reach their edges. The floats are small
// whole numbers, so every result must be the same. Prints a line for $RESULTS about each kernel.

#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <vector>

#include "Eigen/Core"
#include "ruy/ruy.h"
#include "tensorflow/lite/kernels/internal/optimized/lsx_ops.h"
#include "tensorflow/lite/kernels/internal/reference/depthwiseconv_float.h"
#include "tensorflow/lite/kernels/internal/reference/integer_ops/add.h"
#include "tensorflow/lite/kernels/internal/reference/integer_ops/depthwise_conv.h"
#include "tensorflow/lite/kernels/internal/reference/integer_ops/pooling.h"
#include "tensorflow/lite/kernels/internal/reference/pooling.h"
#include "tensorflow/lite/kernels/internal/reference/prelu.h"

using namespace tflite;

static std::mt19937 generator(1);

static int between(int low, int high) { return low + generator() % (high - low + 1); }
static int32_t multiplier() { return between(0, 3) ? between(1 << 30, 0x7ffffffe) : 1 << 30; }

template <typename T>
static T value() {
  if constexpr (std::is_floating_point_v<T>) return between(-9, 9);
  else if constexpr (sizeof(T) == 1) return between(0, 255);
  else return between(-3000, 3000);
}

template <typename T>
static std::vector<T> values(int count) {
  std::vector<T> result(count);
  for (T& one : result) one = value<T>();
  return result;
}

template <typename T>
static bool same(const std::vector<T>& a, const std::vector<T>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), [](T x, T y) { return x == y || (x != x && y != y); });
}

template <typename T>
static std::vector<T> matrix(int rows, int cols, ruy::Matrix<T>* view) {
  const bool is_row_major = between(0, 1);
  ruy::MakeSimpleLayout(rows, cols, is_row_major ? ruy::Order::kRowMajor : ruy::Order::kColMajor, view->mutable_layout());
  view->mutable_layout()->set_stride(view->layout().stride() + between(0, 3));
  std::vector<T> data = values<T>(view->layout().stride() * (is_row_major ? rows : cols));
  view->set_data(data.data());
  // ruy forbids the lowest zero point on both sides at once.
  if constexpr (sizeof(T) == 1) view->set_zero_point(std::numeric_limits<T>::min() + between(1, 255));
  return data;
}

template <typename Lhs, typename Rhs, typename Sum, typename Dst>
static bool product() {
  const int rows = between(1, 70), depth = between(1, 70), cols = between(0, 3) ? between(1, 40) : 1;
  ruy::Matrix<Lhs> lhs;
  ruy::Matrix<Rhs> rhs;
  ruy::Matrix<Dst> dst;
  auto left = matrix(rows, depth, &lhs);
  const auto right = matrix(depth, cols, &rhs);
  auto ours = matrix(rows, cols, &dst), theirs = ours;
  ruy::MulParams<Sum, Dst> params;
  const bool is_by_column = between(0, 1);
  const int channels = is_by_column ? cols : rows;
  params.set_channel_dimension(is_by_column ? ruy::ChannelDimension::kCol : ruy::ChannelDimension::kRow);
  const auto bias = values<Sum>(channels);
  if (between(0, 1)) params.set_bias(bias.data());
  std::vector<int32_t> multipliers(channels), shifts(channels);
  if constexpr (std::is_floating_point_v<Dst>) {
    left[between(0, left.size() - 1)] = between(0, 1) ? NAN : INFINITY;
  } else if constexpr (sizeof(Dst) < 4) {
    for (int at = 0; at < channels; at++) multipliers[at] = multiplier(), shifts[at] = between(-12, 1);
    if (between(0, 1)) {
      params.set_multiplier_fixedpoint_perchannel(multipliers.data());
      params.set_multiplier_exponent_perchannel(shifts.data());
    } else {
      params.set_multiplier_fixedpoint(multipliers[0]);
      params.set_multiplier_exponent(shifts[0]);
    }
  }
  if constexpr (!std::is_same_v<Dst, int32_t>) {
    if (between(0, 1)) params.set_clamp_min(3), params.set_clamp_max(100);
  }
  static ruy::Context context;
  context.set_max_num_threads(between(1, 2));
  ruy::Mul(lhs, rhs, params, &context, &dst);
  const bool is_vectorised = context.last_used_path() == ruy::Path::kLsx;
  dst.set_data(theirs.data());
  ruy::Mul<ruy::Path::kStandardCpp>(lhs, rhs, params, &context, &dst);
  return is_vectorised && same(ours, theirs);
}

// A window that slides over a picture, with or without padding.
template <typename Params>
struct Window {
  explicit Window(int least_channels, int most_dilation) : channels(between(least_channels, 70)) {
    rows = between(1, 5), cols = between(0, 1) ? rows : between(1, 5);
    dilation = between(0, 2) ? 1 : most_dilation;
    params.stride_height = between(1, 3), params.stride_width = between(1, 3);
    const int tall = (rows - 1) * dilation + 1, wide = (cols - 1) * dilation + 1;
    const int height = tall + between(0, 30), width = wide + between(0, between(0, 9) ? 9 : 150), batches = between(1, 2);
    const int top = params.padding_values.height = between(0, rows / 2), left = params.padding_values.width = between(0, cols / 2);
    const int shapes[2][4] = {
        {batches, height, width, channels},
        {batches, (height + 2 * top - tall) / params.stride_height + 1, (width + 2 * left - wide) / params.stride_width + 1, channels}};
    input.ReplaceWith(4, shapes[0]), output.ReplaceWith(4, shapes[1]);
    params.float_activation_min = params.quantized_activation_min = between(-128, 0);
    params.float_activation_max = params.quantized_activation_max = between(0, 127);
  }
  Params params = {};
  int channels, rows, cols, dilation;
  RuntimeShape input, output;
};

template <typename T>
static bool depthwise() {
  Window<DepthwiseParams> w(8, 2);
  w.params.dilation_height_factor = w.params.dilation_width_factor = w.dilation;
  w.params.depth_multiplier = 1;
  w.params.input_offset = between(-127, 128), w.params.output_offset = between(-128, 127);
  const RuntimeShape filter_shape({1, w.rows, w.cols, w.channels}), bias_shape({w.channels});
  const auto input = values<T>(w.input.FlatSize()), filter = values<T>(filter_shape.FlatSize());
  const auto bias = values<std::conditional_t<sizeof(T) == 1, int32_t, float>>(w.channels);
  std::vector<int32_t> multipliers(w.channels), shifts(w.channels);
  for (int at = 0; at < w.channels; at++) multipliers[at] = multiplier(), shifts[at] = between(-10, 1);
  std::vector<T> ours(w.output.FlatSize()), theirs = ours;
  const int dimension = between(0, 1), end = w.output.Dims(dimension), middle = between(0, end);
  for (lsx_ops::Share share : {lsx_ops::Share{0, middle, dimension}, {middle, end, dimension}}) {
    if constexpr (sizeof(T) == 1) {
      lsx_ops::DepthwiseConv(w.params, multipliers.data(), shifts.data(), w.input, input.data(), filter_shape, filter.data(),
                             bias.data(), w.output, ours.data(), share);
    } else {
      lsx_ops::DepthwiseConv(w.params, w.input, input.data(), filter_shape, filter.data(), bias.data(), w.output, ours.data(), share);
    }
  }
  if constexpr (sizeof(T) == 1) {
    reference_integer_ops::DepthwiseConvPerChannel(w.params, multipliers.data(), shifts.data(), w.input, input.data(), filter_shape,
                                                   filter.data(), bias_shape, bias.data(), w.output, theirs.data());
  } else {
    reference_ops::DepthwiseConv(w.params, w.input, input.data(), filter_shape, filter.data(), bias_shape, bias.data(), w.output,
                                 theirs.data());
  }
  return same(ours, theirs);
}

template <typename T>
static bool max_pool() {
  Window<PoolParams> w(32 / sizeof(T), 1);
  w.params.filter_height = w.rows, w.params.filter_width = w.cols;
  const auto input = values<T>(w.input.FlatSize());
  std::vector<T> ours(w.output.FlatSize()), theirs = ours;
  lsx_ops::MaxPool(w.params, w.input, input.data(), w.output, ours.data());
  if constexpr (sizeof(T) == 1) reference_integer_ops::MaxPool(w.params, w.input, input.data(), w.output, theirs.data());
  else reference_ops::MaxPool(w.params, w.input, input.data(), w.output, theirs.data());
  return same(ours, theirs);
}

template <typename T>
static bool add() {
  ArithmeticParams p = {};
  p.input1_offset = between(-127, 128), p.input2_offset = between(-127, 128), p.output_offset = between(-128, 127);
  p.input1_multiplier = multiplier(), p.input2_multiplier = multiplier(), p.output_multiplier = multiplier();
  p.left_shift = 20, p.input1_shift = between(-3, 0), p.input2_shift = between(-3, 0), p.output_shift = between(-21, -17);
  p.float_activation_min = p.quantized_activation_min = between(-128, 0);
  p.float_activation_max = p.quantized_activation_max = between(0, 127);
  const int size = between(8, 99);
  auto a = values<T>(size), b = values<T>(size), theirs = a;
  if constexpr (sizeof(T) > 1) a[0] = NAN;
  auto ours = a;
  const int done = lsx_ops::Add(size, p, ours.data(), b.data(), ours.data());
  for (int at = 0; at < size; at++) {
    if (at >= done) theirs[at] = a[at];
    else if constexpr (sizeof(T) == 1) theirs[at] = reference_integer_ops::AddFunc(a[at], b[at], p);
    else theirs[at] = ActivationFunctionWithMinMax(a[at] + b[at], p.float_activation_min, p.float_activation_max);
  }
  return done > size - 8 && same(ours, theirs);
}

template <typename T>
static bool prelu() {
  const int channels = between(8, 40);
  const RuntimeShape shape({1, between(1, 3), between(1, 3), channels}), alpha_shape({1, 1, channels});
  const auto input = values<T>(shape.FlatSize()), alpha = values<T>(channels);
  std::vector<T> ours(input.size()), theirs = ours;
  if constexpr (sizeof(T) == 1) {
    const PreluParams params = {between(-127, 128), between(-127, 128), between(-128, 127), multiplier(), between(-2, 2), multiplier(), between(-9, -1)};
    lsx_ops::Prelu(params, shape, input.data(), alpha_shape, alpha.data(), ours.data());
    reference_ops::BroadcastPrelu4DSlow(params, shape, input.data(), alpha_shape, alpha.data(), shape, theirs.data());
  } else {
    lsx_ops::Prelu(shape, input.data(), alpha_shape, alpha.data(), ours.data());
    for (size_t at = 0; at < input.size(); at++) theirs[at] = input[at] >= 0 ? input[at] : input[at] * alpha[at % channels];
  }
  return same(ours, theirs);
}

static bool halves() {
  std::vector<uint16_t> input(between(16, 2000));
  std::vector<float> ours(input.size()), theirs;
  for (uint16_t& bits : input) theirs.push_back(Eigen::numext::bit_cast<Eigen::half>(bits = between(0, 65535)));
  return lsx_ops::HalvesToFloats(input.size(), input.data(), ours.data()) && same(ours, theirs);
}

int main() {
  const std::pair<const char*, bool (*)()> kernels[] = {
      {"product-float", product<float, float, float, float>},
      {"product-int8", product<int8_t, int8_t, int32_t, int8_t>},
      {"product-uint8", product<uint8_t, uint8_t, int32_t, uint8_t>},
      {"product-int16", product<int8_t, int16_t, int32_t, int16_t>},
      {"product-int32", product<int8_t, int8_t, int32_t, int32_t>},
      {"depthwise-float", depthwise<float>},
      {"depthwise-int8", depthwise<int8_t>},
      {"max-pool-float", max_pool<float>},
      {"max-pool-int8", max_pool<int8_t>},
      {"add-float", add<float>},
      {"add-int8", add<int8_t>},
      {"prelu-float", prelu<float>},
      {"prelu-int8", prelu<int8_t>},
      {"float16", halves},
  };
  for (const auto& [name, agrees] : kernels) {
    int round = 0;
    while (round < 200 && agrees()) round++;
    std::printf("%s %s\n", round == 200 ? "pass" : "fail", name);
  }
}

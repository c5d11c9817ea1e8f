// Multiplies matrices of every shape around the kernel's tiles, into the middle of a larger matrix, and compares all of
// that with plain loops. The values are small whole numbers, so it is exact. The border holds NaN and infinity.

#include <Eigen/Core>
#include <cmath>
#include <cstdio>

template <typename Scalar, int Order>
bool is_right(int rows, int cols, int depth) {
  using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;
  const int border = 9;
  Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Order> a(rows, depth);
  Matrix b(depth, cols), result(rows + 2 * border, cols + 2);
  for (int at = 0; at < a.size(); at++) a(at) = at * 7 % 13 - 6;
  for (int at = 0; at < b.size(); at++) b(at) = at * 5 % 11 - 5;
  for (int at = 0; at < result.size(); at++) result(at) = at % 3 == 0 ? NAN : at % 3 == 1 ? INFINITY : at;
  result.block(border, 1, rows, cols).setConstant(3);

  Matrix expected = result;
  for (int row = 0; row < rows; row++)
    for (int col = 0; col < cols; col++)
      for (int k = 0; k < depth; k++) expected(border + row, 1 + col) += 2 * a(row, k) * b(k, col);
  result.block(border, 1, rows, cols).noalias() += 2 * a * b;

  const auto found = result.array(), wanted = expected.array();
  if ((found == wanted || (found.isNaN() && wanted.isNaN())).all()) return true;
  std::printf("wrong: %d x %d x %d of %zu bytes, order %d\n", rows, cols, depth, sizeof(Scalar), Order);
  return false;
}

// A small left matrix is packed only if it is row-major, so the two orders reach different kernels.
bool are_right(int rows, int cols, int depth) {
  return is_right<float, Eigen::ColMajor>(rows, cols, depth) && is_right<double, Eigen::ColMajor>(rows, cols, depth) &&
         is_right<float, Eigen::RowMajor>(rows, cols, depth) && is_right<double, Eigen::RowMajor>(rows, cols, depth);
}

int main() {
  for (int rows = 1; rows <= 50; rows++) {
    for (int cols = 1; cols <= 19; cols++)
      if (!are_right(rows, cols, 16 + cols % 9)) return 1;
    // Deeper than the kernel repacks at a time.
    if (!are_right(rows, 7, 301)) return 1;
  }
}

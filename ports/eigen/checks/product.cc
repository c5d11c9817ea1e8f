// product SIZE TIMES: multiplies two square matrices of floats that often, and compares the result with plain loops.
// The values are small whole numbers, so it is exact. Prints the number of floats in a packet.

#include <Eigen/Core>
#include <cstdio>
#include <cstdlib>

int main(int count, char** words) {
  if (count != 3) return 2;
  const int size = std::atoi(words[1]);
  Eigen::MatrixXf a(size, size), b(size, size), product(size, size);
  for (int at = 0; at < size * size; at++) a(at) = at % 7 - 3, b(at) = at % 5 - 2;
  for (int times = std::atoi(words[2]); times > 0; times--) product.noalias() = a * b;
  for (int row = 0; row < size; row++) {
    for (int col = 0; col < size; col++) {
      float sum = 0;
      for (int k = 0; k < size; k++) sum += a(row, k) * b(k, col);
      if (sum != product(row, col)) return 1;
    }
  }
  std::printf("%d\n", int(Eigen::internal::packet_traits<float>::size));
}

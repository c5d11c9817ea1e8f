#include <nsync_mu.h>

#include <thread>

int main() {
  nsync::nsync_mu lock;
  nsync::nsync_mu_init(&lock);
  int total = 0;
  const auto add = [&] {
    for (int times = 0; times < 100000; times++) {
      nsync::nsync_mu_lock(&lock);
      total++;
      nsync::nsync_mu_unlock(&lock);
    }
  };
  std::thread other(add);
  add();
  other.join();
  return total != 200000;
}

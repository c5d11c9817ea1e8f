// The example in the paper that defines SipHash: the key and the message count up from 0.
#include <highwayhash/sip_hash.h>

int main() {
  const highwayhash::HH_U64 key[] = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
  const char message[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};
  return highwayhash::SipHash(key, message, sizeof message) != 0xa129ca6149be45e5;
}

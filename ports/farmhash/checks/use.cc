#include <farmhash.h>

#include <iostream>

int main() {
  for (std::string text; text.size() < 300; text += char(text.size() * 7))
    std::cout << util::Fingerprint64(text.data(), text.size()) << ' ' << util::Fingerprint32(text.data(), text.size()) << '\n';
}

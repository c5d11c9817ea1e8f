#include <unicode/unistr.h>

#include <string>

int main() {
  std::string text;
  icu::UnicodeString("\xc1\xfa\xd0\xbe", "GB18030").toUTF8String(text);
  return text != "龙芯";
}

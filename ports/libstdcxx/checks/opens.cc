#include <dlfcn.h>

#include <sstream>
#include <system_error>

int main() {
    void *plugin = dlopen("$ORIGIN/../lib/plugins/plugin.so", RTLD_NOW | RTLD_LOCAL);
    if (!plugin) return 2;
    auto print = reinterpret_cast<bool (*)(std::ostringstream *, std::error_code)>(dlsym(plugin, "print"));
    return !print(new std::ostringstream, make_error_code(std::errc::invalid_argument));
}

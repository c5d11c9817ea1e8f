#include <dlfcn.h>

#include <iostream>

int main() {
    for (const char *name : {"$ORIGIN/first.so", "$ORIGIN/second.so"}) {
        void *library = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
        void *entry = library ? dlsym(library, "exercise") : nullptr;
        if (!entry || reinterpret_cast<int (*)()>(entry)() != 0) {
            std::cerr << name << " fails\n";
            return 1;
        }
        std::cout << name << " works" << std::endl;
    }
}

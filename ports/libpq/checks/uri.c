/* The library reads a connection string, and has TLS. */
#include <libpq-fe.h>
#include <string.h>

int main(void) {
    int right = 0;
    for (PQconninfoOption *option = PQconninfoParse("postgresql://me@db:5433/shop", NULL); option->keyword; option++)
        right += strcmp(option->keyword, "port") == 0 && strcmp(option->val, "5433") == 0;
    const char *tls = PQsslAttribute(NULL, "library");
    return right != 1 || !tls || strcmp(tls, "OpenSSL") != 0;
}

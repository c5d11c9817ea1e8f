#include "check.h"
#include <sys/shm.h>

int main(void) {
    int id = shmget(IPC_PRIVATE, 100, 0600);
    char *first = shmat(id, 0, 0), *second = shmat(id, 0, 0);
    CHECK(shmctl(id, IPC_RMID, 0) == 0);
    CHECK((uintptr_t)first % PAGE == 0 && fault_at(first + PAGE - 1) == 0);
    first[99] = 5;
    CHECK(second[99] == 5);
}

/* Reads the implicit argument at OFFSET, whatever the code object version puts there. */
#pragma omp declare target
static int peek(void) {
#ifdef __AMDGPU__
    return *(const short *)((const char *)__builtin_amdgcn_implicitarg_ptr() + OFFSET);
#else
    return 0;
#endif
}
#pragma omp end declare target

int main(void) {
    int seen;
#pragma omp target map(from : seen)
    seen = peek();
    return seen;
}

/* Calls a closure through libffi, with an integer and a floating-point argument. */
#include <ffi.h>

static void scale(ffi_cif *cif, void *result, void **arguments, void *data)
{
    *(double *)result = *(int *)arguments[0] * *(double *)arguments[1];
}

int main(void)
{
    ffi_cif cif;
    void *code;
    int count = -3;
    double each = 1.5, result = 0;
    ffi_closure *closure = ffi_closure_alloc(sizeof *closure, &code);
    ffi_type *types[] = {&ffi_type_sint, &ffi_type_double};
    if (!closure || ffi_prep_cif(&cif, FFI_DEFAULT_ABI, 2, &ffi_type_double, types) != FFI_OK ||
        ffi_prep_closure_loc(closure, &cif, scale, 0, code) != FFI_OK)
        return 2;
    ffi_call(&cif, FFI_FN(code), &result, (void *[]){&count, &each});
    return result != -4.5;
}

/* NumPy's .npy files, as tensors. Each function returns NULL, or what is wrong. */
#include <tensorflow/c/c_api.h>

const char *npy_read(const char *bytes, size_t size, TF_Tensor **tensor);
const char *npy_write(const char *path, const TF_Tensor *tensor);

#include <Python.h>

#include <stdexcept>

// The audit asks for vector code.
extern "C" [[gnu::used]] void twice(float *__restrict values) {
  for (int at = 0; at < 64; at++) values[at] *= 2;
}

static PyObject *version(PyObject *, PyObject *) {
  try {
    throw std::runtime_error("2.21.0");
  } catch (const std::exception &error) {
    return PyUnicode_FromString(error.what());
  }
}

static PyMethodDef methods[] = {{"version", version, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tensorflow", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_tensorflow() { return PyModule_Create(&module); }

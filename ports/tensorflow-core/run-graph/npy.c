#include "npy.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define COUNT(array) (sizeof array / sizeof *array)
enum { MAX_RANK = 32, MAX_HEADER = 4096, ALIGNMENT = 64 };

static const struct {
    const char *name;
    TF_DataType type;
} TYPES[] = {
    {"<f2", TF_HALF},  {"<f4", TF_FLOAT},  {"<f8", TF_DOUBLE}, {"|i1", TF_INT8},      {"<i2", TF_INT16},
    {"<i4", TF_INT32}, {"<i8", TF_INT64},  {"|u1", TF_UINT8},  {"<u2", TF_UINT16},    {"<u4", TF_UINT32},
    {"<u8", TF_UINT64}, {"|b1", TF_BOOL},  {"<c8", TF_COMPLEX64}, {"<c16", TF_COMPLEX128},
};

/* The text after `'key':`, or an empty one. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    return at + strspn(at, "': ");
}

const char *npy_read(const char *bytes, size_t size, TF_Tensor **tensor)
{
    const unsigned char *raw = (const unsigned char *)bytes;
    if (size < 12 || memcmp(bytes, MAGIC, 6))
        return "it is not a .npy file; write it with numpy.save";
    size_t start = raw[6] == 1 ? 10 : 12, length = raw[8] | raw[9] << 8;
    if (length >= MAX_HEADER || start + length > size || (start == 12 && (raw[10] || raw[11])))
        return "its header is cut off, or longer than 4 KiB; write it again";
    char header[MAX_HEADER] = "";
    memcpy(header, bytes + start, length);
    start += length;

    const char *name = value_of(header, "descr");
    size_t kind = 0, name_length = strcspn(name, "'");
    while (kind < COUNT(TYPES) && (strlen(TYPES[kind].name) != name_length || memcmp(name, TYPES[kind].name, name_length)))
        kind++;
    if (kind == COUNT(TYPES))
        return "its type is no little-endian number or bool; convert it with astype";
    if (strncmp(value_of(header, "fortran_order"), "False", 5))
        return "it is in Fortran's order; convert it with numpy.ascontiguousarray";

    int64_t shape[MAX_RANK];
    int rank = 0;
    /* TF_DataTypeSize gives 0 for a type that this build has no kernels for. */
    size_t expected = atoi(TYPES[kind].name + 2);
    char *next = (char *)value_of(header, "shape");
    if (*next != '(')
        return "its header has no shape; write it again";
    for (next++; *(next += strspn(next, ", ")) != ')'; rank++) {
        if (rank == MAX_RANK || *next < '0' || *next > '9')
            return "its shape is damaged, or has more than 32 dimensions; write it again";
        shape[rank] = strtoll(next, &next, 10);
        if (shape[rank] > INT32_MAX || __builtin_mul_overflow(expected, shape[rank], &expected))
            return "its shape is too large; write it again";
    }
    if (expected != size - start)
        return "its size is not that of its shape; write it again";
    *tensor = TF_AllocateTensor(TYPES[kind].type, shape, rank, expected);
    if (!*tensor)
        return strerror(ENOMEM);
    memcpy(TF_TensorData(*tensor), bytes + start, expected);
    return NULL;
}

const char *npy_write(const char *path, const TF_Tensor *tensor)
{
    size_t kind = 0;
    while (kind < COUNT(TYPES) && TYPES[kind].type != TF_TensorType(tensor))
        kind++;
    if (kind == COUNT(TYPES) || TF_NumDims(tensor) > MAX_RANK)
        return "a .npy file cannot hold this type or shape; end the graph with a Cast or a Reshape";
    char header[MAX_HEADER];
    int length = sprintf(header, "{'descr': '%s', 'fortran_order': False, 'shape': (", TYPES[kind].name);
    for (int at = 0; at < TF_NumDims(tensor); at++)
        length += sprintf(header + length, "%lld, ", (long long)TF_Dim(tensor, at));
    length += sprintf(header + length, ")}");
    length += sprintf(header + length, "%*s\n", ALIGNMENT - (10 + length + 1) % ALIGNMENT, "");

    FILE *file = fopen(path, "wb");
    if (!file)
        return strerror(errno);
    fprintf(file, MAGIC "%c%c%c%c%s", 1, 0, length & 255, length >> 8, header);
    fwrite(TF_TensorData(tensor), 1, TF_TensorByteSize(tensor), file);
    int has_failed = ferror(file);
    return fclose(file) || has_failed ? strerror(errno) : NULL;
}

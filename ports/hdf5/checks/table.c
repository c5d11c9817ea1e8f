/* Writes doubles as deflated big-endian floats, and reads them back as integers. */
#include <hdf5.h>

enum { COUNT = 10000 };

int main(void) {
    static double written[COUNT];
    static long read[COUNT];
    hsize_t size = COUNT, chunk = 1000;
    for (int i = 0; i < COUNT; i++) written[i] = i % 100 - 50;

    hid_t file = H5Fcreate("table.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), options = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Zfilter_avail(H5Z_FILTER_DEFLATE) <= 0 || H5Pset_chunk(options, 1, &chunk) < 0 || H5Pset_deflate(options, 6) < 0) return 1;
    hid_t set = H5Dcreate2(file, "t", H5T_IEEE_F32BE, H5Screate_simple(1, &size, NULL), H5P_DEFAULT, options, H5P_DEFAULT);
    if (H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, written) < 0) return 2;
    if (H5Dclose(set) < 0 || H5Fclose(file) < 0) return 3;

    set = H5Dopen2(H5Fopen("table.h5", H5F_ACC_RDONLY, H5P_DEFAULT), "t", H5P_DEFAULT);
    if (H5Dread(set, H5T_NATIVE_LONG, H5S_ALL, H5S_ALL, H5P_DEFAULT, read) < 0) return 4;
    for (int i = 0; i < COUNT; i++) {
        if (read[i] != written[i]) return 5;
    }
    return H5Dget_storage_size(set) < COUNT ? 0 : 6;
}

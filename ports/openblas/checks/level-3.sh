#!/bin/sh
# Upstream's testers end with status 0 whatever they find, so each routine must say that it passed.
set -eu
for precision in s d; do
    # 31 and 63 reach every narrower panel of the kernels.
    sed '9c0 1 2 5 9 31 63 VALUES OF N' "${precision}in3" |
        OPENBLAS_NUM_THREADS=2 "$RUNNER" "./${precision}blat3" | tee said
    for routine in gemm symm trmm trsm syrk syr2k; do
        for order in COLUMN ROW; do
            grep -q "cblas_$precision$routine *PASSED THE $order-MAJOR" said && result=pass || result=fail
            echo "$result $precision$routine-$order" >>"$RESULTS"
        done
    done
done

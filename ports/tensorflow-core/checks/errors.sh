#!/bin/sh
set -eu

# refuses NAME PATTERN ARGUMENT...
refuses() {
    name=$1 pattern=$2 status=0
    shift 2
    "$RUNNER" "$PREFIX/bin/tf-run-graph" "$@" 2>said || status=$?
    cat said
    verdict=fail
    if [ "$status" = 1 ] && tr '\n' ' ' <said | grep -q -- "$pattern"; then verdict=pass; fi
    echo "$verdict $name" >>"$RESULTS"
}

# An op with no kernel, a kernel that lacks the type, and an op with no definition.
for op in Cos Relu MatrixInverse; do
    if [ "$OPT_KERNELS" = all ]; then
        sh "$PORT_DIR/checks/one.sh" "$op" out "$RUNNER" "$PREFIX/bin/tf-run-graph"
        echo "pass $op" >>"$RESULTS"
    else
        refuses "$op" "'$op'.*--set kernels=all\|--set kernels=all.*Op<name=$op;" "$op.pb" --input "a=$op.a.npy" --output result=out
    fi
done

head -c 135 Cos.a.npy >cut.npy
refuses no-graph 'Cos.a.npy: Invalid GraphDef' Cos.a.npy --output result=out
refuses no-file 'absent.pb: No such file' absent.pb --output result=out
refuses no-node 'b: the graph has no node' Cos.pb --output b=out
refuses no-output 'a: the node has no such output' Cos.pb --output a:1=out
refuses no-array 'Cos.pb: it is not a .npy file' Cos.pb --input a=Cos.pb --output result=out
refuses cut-array 'cut.npy: its size' Cos.pb --input a=cut.npy --output result=out
refuses other-type 'Relu.a.npy: its type' Cos.pb --input a=Relu.a.npy --output result=out

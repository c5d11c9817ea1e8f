#!/bin/sh
# one.sh GRAPH OUTPUT COMMAND...: runs a graph on the inputs that were saved with it.
graph=$1 output=$2
shift 2
for input in a b; do
    [ ! -e "$graph.$input.npy" ] || set -- "$@" --input "$input=$graph.$input.npy"
done
exec "$@" "$graph.pb" --output "result=$output"

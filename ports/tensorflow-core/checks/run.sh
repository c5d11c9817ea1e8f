#!/bin/sh
# run.sh TOLERANCE THREADS...: holds each graph's result to that of x86-64, as a part of its range. Nothing may go to stderr.
set -eu
tolerance=$1
shift
for file in *.pb; do
    graph=${file%.pb}
    if [ ! -e "$graph.expected" ]; then
        echo "skip $graph: the reference needs an x86-64 build machine" >>"$RESULTS"
        continue
    fi
    for threads; do
        printf '%s with --threads %s: ' "$graph" "$threads"
        verdict=fail
        sh "$PORT_DIR/checks/one.sh" "$graph" "$graph.found" "$RUNNER" "$PREFIX/bin/tf-run-graph" --threads "$threads" 2>said &&
            [ ! -s said ] &&
            "$RUNNER" ./compare "$graph.expected" "$graph.found" "$tolerance" && verdict=pass
        [ "$verdict" = pass ] || cat said
        echo "$verdict $graph-$threads" >>"$RESULTS"
    done
done

#!/bin/sh
set -eu

# judge NAME STATUS MODEL THREADS PICTURE. Nothing may go to stderr: the cpuinfo library would complain there.
judge() {
    echo "$1"
    status=0
    "$RUNNER" ./infer compare "$3.tflite" "$3.x86-64" "$4" "$5" 2>errors || status=$?
    cat errors
    if [ "$status" = "$2" ] && [ ! -s errors ]; then echo "pass $1"; else echo "fail $1"; fi >>"$RESULTS"
}

if [ ! -e face_landmark.x86-64 ]; then
    echo 'skip models: the reference needs an x86-64 build machine' >>"$RESULTS"
    exit 0
fi
for model in *.tflite; do
    judge "${model%.tflite}" 0 "${model%.tflite}" 1 0
done
judge two-threads 0 face_detection_short_range 2 0
judge a-picture-moved-by-a-hundredth-differs 1 face_detection_short_range 1 1
judge a-moved-picture-differs-in-int8 1 iris_landmark_int8 1 3

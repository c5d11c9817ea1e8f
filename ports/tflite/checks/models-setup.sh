#!/bin/sh
# Unpacks the models, and has Debian's x86-64 TensorFlow Lite say what each must give.
set -eu
for model in face_detection_short_range face_landmark iris_landmark hand_landmark_lite; do
    unzip -qj mediapipe-*.whl "*/$model.tflite"
done
unzip -q ai_edge_litert-*.whl -d /tmp/packages
unzip -q numpy-*.whl -d /tmp/packages
rm ./*.whl
$CC "$PORT_DIR/checks/infer.c" -o infer -I"$PREFIX/include" -L"$PREFIX/lib" -ltensorflowlite_c -lm

[ "$(uname -m)" = x86_64 ] || exit 0
$CC_FOR_BUILD -O2 "$PORT_DIR/checks/infer.c" -o /tmp/reference -I"$PREFIX/include" -ltensorflow-lite -lm
for shift in 0 5 10; do
    /tmp/reference draw iris_landmark.tflite "$shift.picture" 1 "$shift"
done
PYTHONPATH=/tmp/packages /usr/bin/python3.13 "$PORT_DIR/checks/quantize.py" iris_landmark.tflite iris_landmark_int8.tflite
for model in *.tflite; do
    /tmp/reference write "$model" "${model%.tflite}.x86-64" 1 0
done

find "$PREFIX" -path '*/build/Release/*.node' | while read -r addon; do
    "$RUNNER" ./node -e 'require(process.argv[1]); require(process.argv[2])' "$addon" "${addon%/build/Release/*}"
    echo "pass ${addon##*/}" >>"$RESULTS"
done

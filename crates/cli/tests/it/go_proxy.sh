#!/bin/sh
# Makes a Go proxy with one module in `www`, and writes that module's lines to hi/go.sum.
export LC_ALL=C
module=${MODULE:-example.com/Word}
served="www/$(echo "$module" | sed 's/W/!w/')/@v"
h1() { sha256sum "$@" | sha256sum | cut -c-64 | tr a-f A-F | basenc -d --base16 | base64; }

mkdir -p "$served" "$module@v1.0.0"
(
    cd "$module@v1.0.0" || exit
    echo "module $module" >go.mod
    printf 'package word\nconst Word = "hello"\n' >word.go
    # With the path in it, no earlier run has left this module in the cache.
    echo "Do as you like with $PWD." >LICENSE
    echo "$module v1.0.0/go.mod h1:$(h1 go.mod)"
) >hi/go.sum
echo "$module v1.0.0 h1:$(h1 "$module"@*/*)" >>hi/go.sum
cp "$module@v1.0.0/go.mod" "$served/v1.0.0.mod"
echo '{"Version": "v1.0.0"}' >"$served/v1.0.0.info"
python3 -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [z.write(f) for f in sys.argv[2:]]; z.close()' "$served/v1.0.0.zip" "$module"@*/*

#!/bin/sh
# Builds the `loongsmith` of an earlier commit of this repository, as TARGET/debug/loongsmith-COMMIT.
# Its source stays in TARGET/tmp/loongsmith-COMMIT/old.
# Usage, from the top of the repository: build-released.sh COMMIT TARGET
set -eu
commit=$1 target=$2
name=loongsmith-$commit
workspace=$target/tmp/$name

if [ -x "$target/debug/$name" ] && [ -d "$workspace" ]; then
    exit 0
fi
if ! git cat-file -e "$commit^{commit}"; then
    echo "this test builds commit $commit, which is not in this clone; run \`git fetch --unshallow\`" >&2
    exit 1
fi
rm -rf "$workspace"
mkdir -p "$workspace"
git archive --prefix=old/ "$commit" | tar -xC "$workspace"
cd "$workspace"

# The target directory is shared, so that dependencies are not compiled twice. Cargo tells crates apart by their
# paths below the workspace, and programs by their names, so both must differ from today's.
mv old/Cargo.lock .
sed -e 's|"crates/|"old/crates/|g' -e 's|"xtask"|"old/xtask"|' old/Cargo.toml >Cargo.toml
rm old/Cargo.toml
printf '\n[[bin]]\nname = "%s"\npath = "src/main.rs"\n' "$name" >>old/crates/cli/Cargo.toml
"${CARGO:-cargo}" build --locked --bin "$name" --target-dir "$target"

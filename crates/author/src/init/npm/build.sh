# Another machine's add-ons would be loaded in place of ours, or shipped.
find . -name prebuilds -type d -prune -exec rm -r {} + -o -name '*.node' -type f -exec rm {} +
mkdir -p /tmp/node/include
cp -RL /usr/include/node /tmp/node/include
# Debian's node-gyp links to its libnode, which other builds of Node.js do not have.
"$AR" rc /tmp/node/libnode.a
LDFLAGS=-L/tmp/node node-gyp rebuild --nodedir=/tmp/node --arch=loong64 --jobs="$JOBS"
find build ! -type d ! -path 'build/Release/*.node' -delete
rm -rf build/Release/obj.target
mkdir -p "$PREFIX/lib/node_modules/$PACKAGE"
cp -R . "$PREFIX/lib/node_modules/$PACKAGE"

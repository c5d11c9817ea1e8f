# Debian's node for the target cannot be installed beside the build machine's, but the library that is all of it can.
echo 'namespace node { int Start(int, char **); } int main(int count, char **words) { return node::Start(count, words); }' >node.cc
$CXX node.cc /usr/lib/loongarch64-linux-gnu/libnode.so.* -o node

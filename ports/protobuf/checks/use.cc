#include <google/protobuf/util/json_util.h>

#include "row.pb.h"

int main() {
  Row row;
  row.add_cells(-150);
  const std::string bytes = row.SerializeAsString();
  return bytes != "\x0a\x02\xab\x02" || !row.ParseFromString(bytes) || row.ShortDebugString() != "cells: -150";
}

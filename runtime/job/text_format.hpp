#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "runtime/host/disk.hpp"

namespace troupe {

/// Parses Protobuf's text format, and also accepts a byte-order mark and `//` comment lines. A
/// syntax error throws an Error that gives `name`, the line and the column.
void parse_text(std::string_view text, const std::string& name, google::protobuf::Message& message);

template <class Message>
Message read_text_file(Disk& disk, const std::string& path) {
  Message message;
  parse_text(read_small_file(disk, path), path, message);
  return message;
}

std::string to_text(const google::protobuf::Message& message);

}  // namespace troupe

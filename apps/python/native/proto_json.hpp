#pragma once

// Protobuf messages pass to and from Python as JSON, so that the package does not need Python's
// Protobuf library.

#include <google/protobuf/util/json_util.h>

#include "runtime/base/error.hpp"

namespace troupe::python {

inline std::string json_of(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw Error("{}", status.message().as_string());
  return json;
}

template <class Message>
Message from_json(const std::string& json) {
  Message message;
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  if (!status.ok()) throw UsageError("{}", status.message().as_string());
  return message;
}

}  // namespace troupe::python

#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <vector>

namespace troupe {

/// Sets the field at a dotted path such as `optimizer.learning_rate`, replacing its old value. An
/// element of a repeated message is selected by its name, as in
/// `layer.hidden.fully_connected.width`. Only a repeated field takes several values. Throws a
/// UsageError if the path or a value is invalid.
void set_field(google::protobuf::Message& message, const std::string& path,
               const std::vector<std::string>& values);

/// Sets a field like `set_field`, but from a single string. Commas separate the values of a
/// repeated field.
void set_field_from_text(google::protobuf::Message& message, const std::string& path,
                         const std::string& text);

}  // namespace troupe

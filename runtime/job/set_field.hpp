#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <vector>

namespace troupe {

/// Sets the field at a dotted path such as `optimizer.learning_rate`, replacing what it held. An
/// element of a repeated message goes by its name, as in `layer.hidden.fully_connected.width`. Only
/// a repeated field takes several values. Throws a UsageError.
void set_field(google::protobuf::Message& message, const std::string& path,
               const std::vector<std::string>& values);

/// The same, from text in which commas part a repeated field's values.
void set_field_from_text(google::protobuf::Message& message, const std::string& path,
                         const std::string& text);

}  // namespace troupe

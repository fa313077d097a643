#include "runtime/job/set_field.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <google/protobuf/descriptor.h>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/job/text_format.hpp"

namespace troupe {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <class Describe>
std::string list(int count, Describe describe) {
  std::vector<std::string> names(static_cast<size_t>(count));
  for (int i = 0; std::string & name : names) name = describe(i++);
  return fmt::to_string(fmt::join(names, ", "));
}

const FieldDescriptor& field_named(const Message& message, const std::string& name) {
  const auto& type = *message.GetDescriptor();
  if (const FieldDescriptor* field = type.FindFieldByName(name)) return *field;
  throw UsageError("there is no field {}\n  {} has {}", quote(name), type.name(),
                   list(type.field_count(), [&](int i) { return type.field(i)->name(); }));
}

Message& element_named(Message& message, const FieldDescriptor& field, const std::string& name) {
  const auto element = [&](int i) -> Message& {
    return *message.GetReflection()->MutableRepeatedMessage(&message, &field, i);
  };
  const auto name_of = [&](int i) {
    return element(i).GetReflection()->GetString(element(i), &field_named(element(i), "name"));
  };
  const int count = message.GetReflection()->FieldSize(message, &field);
  for (int i = 0; i < count; ++i) {
    if (name_of(i) == name) return element(i);
  }
  throw UsageError("no {} is named {}\n  there are: {}", field.name(), quote(name),
                   list(count, name_of));
}

/// Returns the field at a dotted `path`, and the message that holds it.
std::pair<Message*, const FieldDescriptor*> follow(Message& root, const std::string& path) {
  const std::vector<std::string> parts = absl::StrSplit(path, '.');
  Message* message = &root;
  for (size_t i = 0;; ++i) {
    const FieldDescriptor& field = field_named(*message, parts[i]);
    const bool is_message = field.cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
    const size_t parts_left = parts.size() - 1 - i;
    if (!is_message && parts_left == 0) return {message, &field};
    if (!is_message) throw UsageError("{} has no fields of its own", field.name());
    if (parts_left < (field.is_repeated() ? 2 : 1)) {
      throw UsageError("the key must name a single field, as in {}{}.FIELD", field.name(),
                       field.is_repeated() ? ".NAME" : "");
    }
    message = field.is_repeated() ? &element_named(*message, field, parts[++i])
                                  : message->GetReflection()->MutableMessage(message, &field);
  }
}

/// Checks `value`, and rewrites it for Protobuf's text format, which would otherwise read 010 as
/// octal and accept nan.
std::string literal(const FieldDescriptor& field, const std::string& value) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_UINT32:
    case FieldDescriptor::CPPTYPE_UINT64:
      if (const auto number = parse_id(value)) return std::to_string(*number);
      throw UsageError("{} is not a whole number of 0 or more", quote(value));
    case FieldDescriptor::CPPTYPE_FLOAT:
    case FieldDescriptor::CPPTYPE_DOUBLE:
      if (parse_number<float>(value)) return fmt::to_string(parse_number<double>(value).value());
      throw UsageError("{} {}", quote(value), kNotANumber);
    case FieldDescriptor::CPPTYPE_ENUM:
      return absl::AsciiStrToUpper(value);
    default:
      return value;
  }
}

void add_value(Message& message, const FieldDescriptor& field, const std::string& value) {
  const auto& reflection = *message.GetReflection();
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    return field.is_repeated() ? reflection.AddString(&message, &field, value)
                               : reflection.SetString(&message, &field, value);
  }
  const std::string text = fmt::format("{}: {}", field.name(), literal(field, value));
  const std::unique_ptr<Message> one(message.New());
  try {
    parse_text(text, "", *one);
  } catch (const Error&) {
    const auto* choices = field.enum_type();
    throw UsageError("{} is not {}", quote(value),
                     choices == nullptr ? fmt::format("a {}", field.type_name())
                                        : "one of " + list(choices->value_count(), [&](int i) {
                                            return choices->value(i)->name();
                                          }));
  }
  message.MergeFrom(*one);
}

}  // namespace

void set_field(Message& message, const std::string& path, const std::vector<std::string>& values) {
  const auto [owner, field] = follow(message, path);
  owner->GetReflection()->ClearField(owner, field);
  for (const std::string& value : values) add_value(*owner, *field, value);
}

void set_field_from_text(Message& message, const std::string& path, const std::string& text) {
  if (!follow(message, path).second->is_repeated()) return set_field(message, path, {text});
  set_field(message, path, absl::StrSplit(text, ',', absl::SkipEmpty()));
}

}  // namespace troupe

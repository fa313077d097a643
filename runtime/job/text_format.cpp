#include "runtime/job/text_format.hpp"

#include <absl/strings/str_split.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "runtime/base/error.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {
namespace {

struct FirstError final : google::protobuf::io::ErrorCollector {
  void AddError(int at_line, int at_column, const std::string& text) override {
    if (!message.empty()) return;
    line = at_line;
    column = at_column;
    message = text;
  }
  int line = -1;
  int column = 0;
  std::string message;
};

/// Returns a message prefix that names the layer in which an error lies, or "" if there is none.
/// The name is the one that follows the last `layer {` before the error.
std::string enclosing_layer(const std::vector<std::string>& lines, size_t error_line) {
  for (size_t start = std::min(error_line + 1, lines.size()); start-- > 0;) {
    const std::string_view line = trim(lines[start]);
    if (line.starts_with("table") || line.starts_with("optimizer") ||
        line.starts_with("defaults")) {
      if (line.find('{') != std::string_view::npos) break;
    }
    if (!line.starts_with("layer")) continue;
    for (size_t i = start; i < std::min(error_line + 1, lines.size()); ++i) {
      const size_t open = lines[i].find('"', lines[i].find("name"));
      if (open == std::string::npos) continue;
      const size_t close = lines[i].find('"', open + 1);
      return fmt::format("layer {}: ", quote(lines[i].substr(open + 1, close - open - 1)));
    }
    break;
  }
  return "";
}

}  // namespace

void parse_text(std::string_view text, const std::string& name,
                google::protobuf::Message& message) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error("{}:1: the file is UTF-16 text\n  save it as UTF-8", name);
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  std::string cleaned;
  for (const std::string& line : lines) {
    cleaned.append(trim(line).starts_with("//") ? "" : line).push_back('\n');
  }

  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  if (parser.ParseFromString(cleaned, &message)) return;
  if (error.line < 0) throw Error("{}: {}", name, error.message);
  const auto& type = *message.GetDescriptor();
  // A field that is unknown at the top level suggests a file of another kind.
  const bool other_kind =
      error.message.find('"' + type.full_name() + "\" has no field") != std::string::npos;
  throw Error("{}:{}:{}: {}{}{}", name, error.line + 1, error.column + 1,
              enclosing_layer(lines, static_cast<size_t>(error.line)), error.message,
              other_kind
                  ? "\n  job files go with --job, graph files with --model, and feeds with --feed"
                  : "");
}

std::string to_text(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  printer.PrintToString(message, &text);
  return text;
}

}  // namespace troupe

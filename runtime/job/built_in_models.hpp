#pragma once

#include <span>
#include <string_view>

namespace troupe {

struct BuiltInModel {
  std::string_view name;
  /// The text of the model's graph file.
  std::string_view text;
};

/// Returns the models in config/models, which the build embeds in the program.
std::span<const BuiltInModel> built_in_models();

}  // namespace troupe

#pragma once

#include <span>
#include <string_view>

namespace troupe {

struct BuiltInModel {
  std::string_view name;
  /// The graph file.
  std::string_view text;
};

/// The files in config/models, which the build embeds.
std::span<const BuiltInModel> built_in_models();

}  // namespace troupe

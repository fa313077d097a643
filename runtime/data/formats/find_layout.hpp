#pragma once

#include "runtime/data/formats/table_layout.hpp"

namespace troupe {

/// `find_layout` looks at no more than this many lines.
inline constexpr size_t kLinesForLayout = 50;

struct FoundLayout {
  pb::TableLayout layout;
  /// How many bytes come before the first row: those of the header and of any title above it.
  size_t header_bytes = 0;
};

/// Finds how a table in text is written, from `start`, which holds its first lines. Returns nothing
/// if those lines are all blank. docs/table-files.md has the rules.
std::optional<FoundLayout> find_layout(const pb::Input& input, Labels labels,
                                       std::string_view start);

/// Returns a warning if the first JSON lines lack a key that the job reads, and have one that it
/// has never seen, as when a key has been renamed.
std::optional<std::string> doubt_about_keys(const pb::Input& input, Labels labels,
                                            const pb::TableLayout& layout);

/// Returns the layout that an Origin's header stands for. The header is a plain line if it comes
/// from a cache of format version 1.
pb::TableLayout layout_in(const pb::Input& input, Labels labels, std::string_view header);

}  // namespace troupe

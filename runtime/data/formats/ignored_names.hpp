#pragma once

// This file has the rules of --ignore for the formats in which each row names its own parts: the
// namespaces of vw, the fields of libffm, and the slots of slots.

#include <set>

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// Whether one `pattern` of --ignore stands for `name`. If `by_initial` is set, a single character
/// stands for every name that starts with it, and a space for the empty name.
bool ignores(const std::string& pattern, std::string_view name, bool by_initial);

/// Whether the rows of `format` name their own parts.
bool names_its_parts(std::string_view format);

/// Returns the namespaces, fields or slots that occur in some rows of `format`.
std::set<std::string> parts_named_in(const Window& rows, std::string_view format);

}  // namespace troupe

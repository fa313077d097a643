#pragma once

#include <string>

namespace troupe {

/// What a column's name suggests about its values.
enum class NameHint {
  kNone,
  /// The name is one that programs give to row numbers, such as "id" or "index".
  kRowNumber,
  /// The name is that of a code, such as "user_id", "sku" or "zip".
  kCode,
  /// The name is that of a quantity or a time, such as "price" or "year".
  kQuantity
};

NameHint hint_of_name(const std::string& name);

}  // namespace troupe

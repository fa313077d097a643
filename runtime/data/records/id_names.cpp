#include "runtime/data/records/id_names.hpp"

#include "runtime/base/hash.hpp"

namespace troupe {

void Names::add_all(std::string_view text) {
  for_each_name(text, [this](std::string_view name) { add(stable_hash(name), name); });
}

void Names::add_new(uint64_t id, std::string_view name) {
  if (ids_.size() == kMaxNames || text_.size() >= max_bytes_ || name.size() > kMaxNameBytes ||
      name.find('\n') < name.size()) {
    return;
  }
  ids_.insert(id);
  text_.append(name) += '\n';
}

}  // namespace troupe

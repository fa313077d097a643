#include "runtime/base/mode.hpp"

#include "runtime/base/error.hpp"

namespace troupe {

Mode parse_mode(std::string_view name) {
  if (name == "async") return Mode::kAsync;
  if (name == "sync") return Mode::kSync;
  if (name == "geo") return Mode::kGeo;
  throw UsageError("there is no mode {}\n  choose one of async, sync, geo", quote(name));
}

}  // namespace troupe

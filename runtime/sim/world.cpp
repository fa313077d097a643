#include "runtime/sim/world.hpp"

#include <fmt/core.h>

#include <cmath>

namespace troupe {

Seconds World::some_time(double least, double most) {
  return Seconds(least * std::pow(most / least, random.unit()));
}

void World::note(std::string_view who, std::string_view what) {
  trace(timeline_.emplace_back(
      fmt::format("{:10.4f}  {:<12}{}", Seconds(now_.time_since_epoch()).count(), who, what)));
}

}  // namespace troupe

#pragma once

#include "runtime/base/error.hpp"

namespace troupe {

/// Says that a KeyStore's files are damaged or missing. Any other Error from a KeyStore, such as
/// one for a full disk, leaves its files sound.
class DamagedStore : public Error {
 public:
  using Error::Error;
};

}  // namespace troupe

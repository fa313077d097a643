#pragma once

#include <string>

namespace troupe {

/// The TLS settings of a process. Mutual TLS needs the paths of all three PEM files. Each side then
/// accepts any certificate that the authority in `ca` has signed, whatever name is in it.
struct Security {
  std::string ca;
  std::string certificate;
  std::string key;
  /// Allows listening beyond loopback without TLS.
  bool insecure = false;
};

}  // namespace troupe

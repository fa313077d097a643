#pragma once

#include <string>

namespace troupe {

/// Mutual TLS takes all three PEM files. Each side then accepts any certificate that the authority
/// signed, whatever name is in it.
struct Security {
  std::string ca;
  std::string certificate;
  std::string key;
  /// Allows listening beyond loopback without TLS.
  bool insecure = false;
};

}  // namespace troupe

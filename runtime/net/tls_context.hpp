#pragma once

#include <openssl/ssl.h>

#include <memory>

#include "runtime/net/security.hpp"

namespace troupe {

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

/// TLS 1.3 that verifies both sides, or null if no file is named. Throws if one is left out or
/// cannot be used.
TlsContext make_tls_context(const Security& security);

}  // namespace troupe

#pragma once

#include <openssl/ssl.h>

#include <memory>

#include "runtime/net/security.hpp"

namespace troupe {

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

/// Makes a TLS 1.3 context that verifies both sides, or returns null if `security` names no file.
/// Throws if only some of the three files are named, or if one cannot be used or has expired.
TlsContext make_tls_context(const Security& security);

/// Makes the context of an HTTPS server, or returns null if `security` names no file. The authority
/// is optional. With one, a client may still come without a certificate, but one that cannot be
/// verified fails the handshake.
TlsContext make_https_context(const Security& security);

}  // namespace troupe

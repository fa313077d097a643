#include "runtime/net/tls_context.hpp"

#include <openssl/err.h>

#include "runtime/base/error.hpp"
#include "runtime/host/descriptor.hpp"
#include "runtime/net/certificate_dates.hpp"

namespace troupe {
namespace {

void require(int result, std::string_view flag, const std::string& path) {
  if (result == 1) return;
  const auto code = ERR_get_error();
  const char* reason = ERR_reason_error_string(code);
  ERR_clear_error();
  throw Error("{} {}: {}\n  docs/clusters.md shows how to make the three PEM files", flag, path,
              reason != nullptr ? reason : describe_errno(ERR_GET_REASON(code)));
}

}  // namespace

TlsContext make_tls_context(const Security& security) {
  const auto& [ca, certificate, key, insecure] = security;
  if (ca.empty() && certificate.empty() && key.empty()) return {nullptr, SSL_CTX_free};
  if (ca.empty() || certificate.empty() || key.empty()) {
    throw UsageError("TLS needs all of --tls-ca, --tls-cert and --tls-key");
  }
  TlsContext context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX* tls = context.get();
  if (tls == nullptr) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION);
  SSL_CTX_set_num_tickets(tls, 0);
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // Trust the authority in --tls-ca even if another one has signed it, and do not ask for that one.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls), X509_V_FLAG_PARTIAL_CHAIN);
  // Make a key that has a passphrase fail to load. OpenSSL would otherwise wait at a prompt.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return -1; });
  require(SSL_CTX_load_verify_file(tls, ca.c_str()), "--tls-ca", ca);
  require(SSL_CTX_use_certificate_chain_file(tls, certificate.c_str()), "--tls-cert", certificate);
  require(SSL_CTX_use_PrivateKey_file(tls, key.c_str(), SSL_FILETYPE_PEM), "--tls-key", key);
  require(SSL_CTX_check_private_key(tls), "--tls-key", key);
  check_certificate_dates(security);
  return context;
}

}  // namespace troupe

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

bool names_no_file(const Security& security) {
  return security.ca.empty() && security.certificate.empty() && security.key.empty();
}

TlsContext load_tls_files(const Security& security) {
  const auto& [ca, certificate, key, insecure] = security;
  TlsContext context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX* tls = context.get();
  if (tls == nullptr) throw std::bad_alloc();
  SSL_CTX_set_num_tickets(tls, 0);
  // Trust the authority in --tls-ca even if another one has signed it, and do not ask for that one.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls), X509_V_FLAG_PARTIAL_CHAIN);
  // Make a key that has a passphrase fail to load. OpenSSL would otherwise wait at a prompt.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return -1; });
  if (!ca.empty()) require(SSL_CTX_load_verify_file(tls, ca.c_str()), "--tls-ca", ca);
  require(SSL_CTX_use_certificate_chain_file(tls, certificate.c_str()), "--tls-cert", certificate);
  require(SSL_CTX_use_PrivateKey_file(tls, key.c_str(), SSL_FILETYPE_PEM), "--tls-key", key);
  require(SSL_CTX_check_private_key(tls), "--tls-key", key);
  check_certificate_dates(security);
  return context;
}

}  // namespace

TlsContext make_tls_context(const Security& security) {
  if (names_no_file(security)) return {nullptr, SSL_CTX_free};
  if (security.ca.empty() || security.certificate.empty() || security.key.empty())
    throw UsageError("TLS needs all of --tls-ca, --tls-cert and --tls-key");
  TlsContext context = load_tls_files(security);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return context;
}

TlsContext make_https_context(const Security& security) {
  if (names_no_file(security)) return {nullptr, SSL_CTX_free};
  if (security.certificate.empty() || security.key.empty())
    throw UsageError("TLS needs both --tls-cert and --tls-key");
  TlsContext context = load_tls_files(security);
  if (!security.ca.empty()) SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  // Some monitoring programs speak nothing newer than TLS 1.2. Its sessions are not resumed, so
  // that every connection shows its certificate.
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

}  // namespace troupe

#include "runtime/net/certificate_dates.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>
#include <vector>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

std::string date_of(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M UTC", &parts);
  return text.data();
}

/// Says what is wrong with a certificate's dates, or returns "" if it is valid now.
std::string fault_in_dates(const X509* certificate) {
  std::array<char, 256> name{};
  X509_NAME_oneline(X509_get_subject_name(certificate), name.data(), static_cast<int>(name.size()));
  if (const ASN1_TIME* end = X509_get0_notAfter(certificate); X509_cmp_current_time(end) < 0)
    return fmt::format("the certificate {} expired on {}", quote(name.data()), date_of(end));
  if (const ASN1_TIME* start = X509_get0_notBefore(certificate); X509_cmp_current_time(start) > 0)
    return fmt::format("the certificate {} is not valid until {}", quote(name.data()),
                       date_of(start));
  return "";
}

/// Returns `fault_in_dates` of each certificate in a PEM file.
std::vector<std::string> faults_in_file(const std::string& path) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(path.c_str(), "r"), BIO_free);
  std::vector<std::string> faults;
  while (file) {
    const std::unique_ptr<X509, decltype(&X509_free)> certificate(
        PEM_read_bio_X509_AUX(file.get(), nullptr, nullptr, nullptr), X509_free);
    if (!certificate) break;
    faults.push_back(fault_in_dates(certificate.get()));
  }
  // OpenSSL records the end of the file as an error.
  ERR_clear_error();
  return faults;
}

void report_dates(std::string_view flag, const std::string& path,
                  const std::vector<std::string>& faults, bool is_usable) {
  for (const std::string& fault : faults) {
    if (fault.empty()) continue;
    if (!is_usable) {
      throw Error(
          "{} {}: {}\n  check this machine's clock, or make a new certificate as docs/clusters.md "
          "shows",
          flag, path, fault);
    }
    spdlog::warn("{} {}: {}", flag, path, fault);
  }
}

}  // namespace

void check_certificate_dates(const Security& security) {
  const std::vector<std::string> own = faults_in_file(security.certificate);
  report_dates("--tls-cert", security.certificate, own, own.empty() || own[0].empty());
  const std::vector<std::string> trusted = faults_in_file(security.ca);
  report_dates("--tls-ca", security.ca, trusted, std::ranges::count(trusted, "") > 0);
}

}  // namespace troupe

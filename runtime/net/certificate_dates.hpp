#pragma once

#include "runtime/net/security.hpp"

namespace troupe {

/// Throws an Error that names the file, the certificate and the date, if this process's certificate
/// is not valid now, or if none of the authority's certificates is. It only warns of any other
/// certificate in the two files, because a valid one may have taken its place.
void check_certificate_dates(const Security& security);

}  // namespace troupe

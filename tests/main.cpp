#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

/// An exception's references are counted inside libstdc++, where the thread sanitizer is blind.
extern "C" const char* __tsan_default_suppressions() {  // NOLINT(*-reserved-identifier,*-naming)
  return "race:exception_ptr::_M_release";
}

#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace troupe {

/// Makes this thread treat denormal floats as zero for as long as the object lives. Optimiser state
/// decays into that range, where x86 arithmetic can be a hundred times slower.
class FlushDenormals {
#if defined(__x86_64__)
 public:
  FlushDenormals() { _mm_setcsr(before_ | kFlushToZero | kDenormalsAreZero); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(before_); }

 private:
  static constexpr unsigned kFlushToZero = 0x8000;
  static constexpr unsigned kDenormalsAreZero = 0x40;
  unsigned before_ = _mm_getcsr();
#endif
};

}  // namespace troupe

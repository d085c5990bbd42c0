#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <cstdlib>

// These halve the time under AddressSanitizer. For a longer stack of an allocation, set ASAN_OPTIONS.
extern "C" const char* __asan_default_options() { return "malloc_context_size=2:quarantine_size_mb=16"; }

int main(int argc, char** argv) {
  // Property tests are seeded, so a failure repeats. Set RC_PARAMS to explore other seeds.
  setenv("RC_PARAMS", "seed=20170925 max_success=200 verbose_progress=0", /*replace=*/0);
  spdlog::set_level(spdlog::level::off);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

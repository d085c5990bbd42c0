#include <gmock/gmock.h>

#include <stdexcept>

#include "engine/catalog.h"

namespace jobgate::test {
namespace {

template <typename Part>
std::vector<std::string_view> KindsWithStateButNo(const Part* (Kind::*part)() const) {
  std::vector<std::string_view> names;
  for (const Kind* kind : BuiltInCatalog().kinds()) {
    if (kind->info().is_training && kind->lifecycle() != nullptr && (kind->*part)() == nullptr)
      names.push_back(kind->info().name());
  }
  return names;
}

TEST(Lifecycles, ImplementOnlyWhatTheirOperatorsAllowFor) {
  using testing::UnorderedElementsAre;
  EXPECT_THAT(KindsWithStateButNo(&Kind::holding), UnorderedElementsAre("LeaderWorkerSet"));
  EXPECT_THAT(KindsWithStateButNo(&Kind::status_writing), UnorderedElementsAre("LeaderWorkerSet", "CronJob"));
  EXPECT_THAT(KindsWithStateButNo(&Kind::stopping), UnorderedElementsAre("LeaderWorkerSet", "CronJob", "TfJob"));
}

TEST(DetailSlot, GivesACopyTheSameValueAndNoOtherSlotAny) {
  static constexpr DetailSlot<int> kFilled;
  static constexpr DetailSlot<int> kOther;
  const EmptyContext context;
  Workload job(Field(), "default", context);
  EXPECT_THROW(kFilled.Of(job), std::logic_error);
  kFilled.Fill(job, 7);
  const Workload copy = job;
  EXPECT_EQ(kFilled.Of(job), 7);
  EXPECT_EQ(&kFilled.Of(copy), &kFilled.Of(job));
  EXPECT_THROW(kOther.Of(job), std::logic_error);
}

}  // namespace
}  // namespace jobgate::test

#include "webhook/https/turns.h"

#include <gmock/gmock.h>

#include <optional>
#include <thread>
#include <vector>

#include "webhook/admission.h"

namespace jobgate::test {
namespace {

Deadline InAnHour() { return std::chrono::steady_clock::now() + std::chrono::hours(1); }

class TurnsTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(first_.emplace(turns_).Take("a", 1)); }
  void TearDown() override { Finish(); }

  // Returns once the request waits. The first letter of its name is its tenant.
  void Queue(const std::string& name, size_t bytes = 1) {
    const size_t before = turns_.waiting();
    threads_.emplace_back([this, name, bytes] {
      Turns::Turn turn(turns_);
      if (turn.Take(name.substr(0, 1), bytes, InAnHour())) order_ += name + " ";
    });
    while (turns_.waiting() == before) std::this_thread::yield();
  }
  std::string Finish() {
    first_.reset();
    threads_.clear();
    return order_;
  }

  Turns turns_{{.requests = 3, .bytes = 100, .shares_alone = 2}};
  std::optional<Turns::Turn> first_;
  std::string order_;
  std::vector<std::jthread> threads_;
};

TEST_F(TurnsTest, GoRoundTheTenants) {
  for (const char* name : {"a1", "a2", "a3", "b1", "b2", "c1"}) Queue(name);
  EXPECT_EQ(Finish(), "b1 c1 a1 b2 a2 a3 ");
  EXPECT_TRUE(Turns::Turn(turns_).Take("d", 1));
}

TEST_F(TurnsTest, BoundWhatEachTenantHasWaiting) {
  for (const char* name : {"a1", "a2", "a3"}) Queue(name);
  Queue("b1", 500);
  EXPECT_FALSE(Turns::Turn(turns_).Take("a", 1, InAnHour()));
  EXPECT_FALSE(Turns::Turn(turns_).Take("b", 1, InAnHour()));
  Queue("c1");
  EXPECT_EQ(Finish(), "b1 c1 a1 a2 a3 ");
}

TEST_F(TurnsTest, LetATenantThatIsAloneWaitWithMore) {
  for (const char* name : {"a1", "a2", "a3", "a4", "a5", "a6"}) Queue(name);
  EXPECT_FALSE(Turns::Turn(turns_).Take("a", 1, InAnHour()));
  Queue("b1");
  EXPECT_EQ(Finish(), "b1 a1 a2 a3 a4 a5 a6 ");
}

TEST_F(TurnsTest, PassOverARequestThatGaveUp) {
  EXPECT_FALSE(Turns::Turn(turns_).Take("a", 1));
  EXPECT_FALSE(Turns::Turn(turns_).Take("b", 1));
  Queue("c1");
  EXPECT_EQ(Finish(), "c1 ");
}

TEST(NamespaceOfReview, IsTheRequestsOwnAndNothingThatAJobSays) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"request": {"name": "\"namespace\": \"x\"", "namespace": "a", "object": the rest is not read)", "a"},
      {R"({"namespace": "x", "request": {"object": {"namespace": "x", "request": {"namespace": "x"}}, "namespace": "a"}})",
       "a"},
      {R"({"request": {"uid": "u"}, "other": {"namespace": "x"}})", ""},
      {R"({"request": {"namespace": ["x"]}})", ""},
      {R"({"request": {"namespace": null, "name": "x"}})", ""},
      {"[[[", ""},
      {"", ""}};
  for (const auto& [body, expected] : cases) EXPECT_EQ(NamespaceOfReview(body), expected) << body;
}

}  // namespace
}  // namespace jobgate::test

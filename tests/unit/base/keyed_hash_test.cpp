#include "base/keyed_hash.h"

#include <gtest/gtest.h>

#include <set>
#include <string>

#include "support/judge.h"

namespace jobgate::test {
namespace {

// Returns names to which std::hash gives a remainder below `window`.
Strings CollidingNames(size_t count, size_t modulus, size_t window) {
  Strings names;
  for (size_t number = 0; names.size() < count; ++number) {
    std::string name = "N" + std::to_string(number);
    if (std::hash<std::string>()(name) % modulus < window) names.push_back(std::move(name));
  }
  return names;
}

TEST(KeyedHash, SeesEachByteAndTheLength) {
  std::set<size_t> hashes;
  size_t texts = 0;
  for (size_t size = 0; size < 40; ++size) {
    const std::string text(size, '\0');
    EXPECT_EQ(KeyedHash()(text), KeyedHash()(std::string(text)));
    hashes.insert(KeyedHash()(text));
    for (size_t at = 0; at < size; ++at) hashes.insert(KeyedHash()(std::string(text).replace(at, 1, "b")));
    texts += 1 + size;
  }
  EXPECT_EQ(hashes.size(), texts);
}

TEST(KeyedHash, SpreadsNamesThatShareABucketOfStdHash) {
  constexpr size_t kNames = 300;
  TextSet<std::string> set;
  set.reserve(kNames);
  for (std::string& name : CollidingNames(kNames, set.bucket_count(), 1)) set.insert(std::move(name));
  for (size_t bucket = 0; bucket < set.bucket_count(); ++bucket) EXPECT_LT(set.bucket_size(bucket), kNames / 10);
}

TEST(KeyedHash, TheSchemaFindsTheOneRepeatAmongNamesThatCollideInStdHash) {
  Json job = Example("jaxjob");
  Json& env = job["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]["env"] = Json::array();
  for (const std::string& name : CollidingNames(8000, 16384, 512)) env.push_back({{"name", name}});
  env.push_back(Json(env[0]));
  EXPECT_EQ(
      Summary(Gate().Create(job)),
      Strings{"error schema/repeated-item spec.jaxReplicaSpecs.Worker.template.spec.containers[0].env[8000].name"});
}

}  // namespace
}  // namespace jobgate::test

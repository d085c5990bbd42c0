#include "kube/client/watch.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "controller/cache/cache.h"
#include "controller/cache/cache_feed.h"
#include "kube/client/json_stream.h"
#include "support/scripted_server.h"

namespace jobgate::test {
namespace {

TEST(JsonStream, GivesTheSameObjectsWhereverTheTextIsCut) {
  const std::string first = R"({"a":"}]\"{[\\","b":[{"c":{}}]})";
  const std::string list = R"({"metadata":{"x":{"y":1}},"items":[)" + first + R"( , {}],"kind":"[{"})";
  for (const auto& [shape, text] :
       {std::pair(JsonStream::Framing::kList, list), std::pair(JsonStream::Framing::kSequence, first + "\n{}\n")}) {
    for (size_t cut = 0; cut <= text.size(); ++cut) {
      Json objects = Json::array();
      JsonStream stream(shape, [&objects](const Cell& object) { objects.push_back(object.ToJson()); });
      stream.Feed(text.substr(0, cut));
      stream.Feed(text.substr(cut));
      ASSERT_EQ(DumpJson(objects), "[" + first + ",{}]") << cut;
      if (shape == JsonStream::Framing::kSequence) continue;
      ASSERT_EQ(DumpJson(stream.Envelope()), R"({"items":[null,null],"kind":"[{","metadata":{"x":{"y":1}}})");
    }
  }
}

TEST(JsonStream, ReadsWhatAnApiServerCanStoreAByteAtATime) {
  const std::string text =
      R"({"a":"\\\"}","deep":)" + std::string(200, '[') + std::string(200, ']') + R"(,"huge":100000000000000000000})";
  Json objects = Json::array();
  JsonStream stream(JsonStream::Framing::kList, [&objects](const Cell& object) { objects.push_back(object.ToJson()); });
  const std::string list = R"({"items":[)" + text + "," + text + "]}";
  for (const char byte : list) stream.Feed({&byte, 1});
  EXPECT_EQ(objects, Json::array({ParseAnswer(text), ParseAnswer(text)}));
  EXPECT_EQ(objects[1]["huge"], 1e20);
}

std::string Named(std::string_view name, std::string_view version = "1") {
  return DumpJson({{"metadata", {{"name", name}, {"resourceVersion", version}}}});
}

std::string Page(std::string_view version, const std::string& items, std::string_view next = "") {
  return fmt::format(R"({{"items":[{}],"metadata":{{"resourceVersion":"{}","continue":"{}"}}}})", items, version, next);
}

std::string Change(std::string_view type, const std::string& object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

const ServedKind kQueues{.type = {{"scheduling.volcano.sh", "v1beta1", "Queue", "queues", false}}};

// Feeds a real Cache, as the controller does.
class QueueMirror : public Mirror {
 public:
  QueueMirror() { cache_.Open(kQueues); }

  void BeginList() override { cache_.BeginList(resource.name()); }
  void EndList() override { cache_.EndList(resource.name()); }
  void Put(Json object) override { cache_.Put(resource.name(), std::move(object)); }
  void Remove(const Json& object) override { cache_.Remove(resource.name(), object); }
  void Interrupted(const Response& /*response*/) override {}
  void Resumed() override {}

  std::string Names() const {
    std::string names;
    for (const char* name : {"a", "b", "c"})
      names += cache_.store().Find({resource.name(), "", name}).object ? name : "";
    return names;
  }

  const Resource resource{"scheduling.volcano.sh", "v1beta1", "queues"};

 private:
  Cache cache_{[](const JobKey&, bool) {}};
};

TEST(CacheFeed, IsSyncedAgainOnceAFailedReadOfACrdSucceeds) {
  const ScriptedServer::Reply version{.body = R"({"major": "1", "minor": "34", "gitVersion": "v1.34.3"})"};
  ScriptedServer server({version,
                         {.body = Page("1", "")},
                         {.body = Change("ADDED", Named("queues.scheduling.volcano.sh", "2"))},
                         version,
                         {.status = 500},
                         {.body = "{}"}});
  Client client(server.config());
  Cache cache([](const JobKey&, bool) {});
  CacheFeed feed(client, cache, {kQueues});
  const std::jthread running([&feed](const std::stop_token& stop) { feed.Run(stop); });

  ASSERT_TRUE(server.Requests(7).at(6).watch);
  EXPECT_EQ(feed.errors(), 1U);
  EXPECT_TRUE(feed.synced());
}

TEST(ListAndWatch, RecoversFromEachFault) {
  const std::string a = Named("a");
  const std::string b = Named("b");
  const struct {
    const char* name;
    std::deque<ScriptedServer::Reply> replies;
    const char* requests;
    const char* cached;
  } cases[] = {
      {"an empty page is not the end",
       {{200, Page("5", a, "x+/=")}, {200, Page("5", "", "y")}, {200, Page("5", b)}},
       "list, list x+/=, list y, watch 5",
       "ab"},
      {"an expired page starts the list again",
       {{200, Page("5", a, "x")}, {410}, {200, Page("9", b)}},
       "list, list x, list, watch 9",
       "b"},
      {"a list that is cut short is not believed",
       {{200, R"({"items":[)" + a}, {200, Page("9", b)}},
       "list, list, watch 9",
       "b"},
      {"a watch resumes from its last bookmark",
       {{200, Page("5", a)},
        {200,
         Change("ADDED", Named("b", "6")) + Change("DELETED", Named("a", "7")) + Change("BOOKMARK", Named("c", "8"))}},
       "list, watch 5, watch 8",
       "b"},
      {"half an event is dropped",
       {{200, Page("5", a)}, {.body = Change("ADDED", Named("b", "6")) + R"({"type":"ADD)", .cut = true}},
       "list, watch 5, watch 6",
       "ab"},
      {"410 as a status replaces the cache",
       {{200, Page("5", a)}, {410}, {200, Page("9", b)}},
       "list, watch 5, list, watch 9",
       "b"},
      {"410 as an event replaces the cache",
       {{200, Page("5", a)}, {200, Change("ERROR", R"({"code":410})")}, {200, Page("9", b)}},
       "list, watch 5, list, watch 9",
       "b"},
      {"a version from the future, after a restore",
       {{200, Page("5", a)}, {504, R"({"message":"Too large resource version: 5"})"}, {200, Page("2", b)}},
       "list, watch 5, list, watch 2",
       "b"},
      {"500 is no reason to list again", {{200, Page("5", a)}, {500}}, "list, watch 5, watch 5", "a"},
      {"nor is an event that is not JSON", {{200, Page("5", a)}, {200, "{oops}"}}, "list, watch 5, watch 5", "a"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    ScriptedServer server(c.replies);
    Client client(server.config());
    QueueMirror mirror;
    const std::jthread watcher(
        [&](const std::stop_token& stop) { ListAndWatch(client, {.resource = mirror.resource}, mirror, stop); });
    std::vector<std::string> requests;
    for (const auto& seen : server.Requests(c.replies.size() + 1)) {
      requests.emplace_back(Trim((seen.watch ? "watch " : "list ") + seen.version + seen.continue_token));
    }
    EXPECT_EQ(Join(requests, ", "), c.requests);
    EXPECT_EQ(mirror.Names(), c.cached);
  }
}

TEST(ListAndWatch, WaitsOutA429AndGoesOnWhereItWas) {
  const ScriptedServer::Reply busy{.status = 429, .retry_after = 1};
  ScriptedServer server({{200, Page("5", Named("a"), "x")}, busy, {200, Page("5", Named("b"))}, busy});
  Client client(server.config());
  QueueMirror mirror;
  const std::jthread watcher(
      [&](const std::stop_token& stop) { ListAndWatch(client, {.resource = mirror.resource}, mirror, stop); });
  const auto seen = server.Requests(5);
  EXPECT_EQ(seen[2].continue_token, "x");
  EXPECT_GE(seen[2].at - seen[1].at, std::chrono::seconds(1));
  EXPECT_EQ(seen[4].version, "5");
  EXPECT_GE(seen[4].at - seen[3].at, std::chrono::seconds(1));
}

}  // namespace
}  // namespace jobgate::test

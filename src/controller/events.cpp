#include "base/text.h"
#include "base/time.h"
#include "controller/job_pass.h"
#include "diagnose/evidence/family.h"

namespace jobgate {
namespace {

Resource EventResource() { return {"", "v1", "events"}; }

std::string EventName(const Field& metadata, std::string_view reason) {
  std::string_view name = metadata["name"].text().substr(0, 150);
  while (name.ends_with('.') || name.ends_with('-')) name.remove_suffix(1);
  return fmt::format("{}.{}.{}", name, Lower(reason), metadata["uid"].text());
}

}  // namespace

Response WarnOnce(Client& client, const Json& object, std::string_view reason, std::string_view message,
                  std::string_view occasion, const Json& annotations) {
  const Tree tree(object);
  const Field metadata = tree.root()["metadata"];
  const std::string_view namespace_name = metadata["namespace"].text();
  const std::string name = EventName(metadata, fmt::format("{}{}", reason, occasion));
  if (Response found = client.Get(EventResource().Url(namespace_name, name)); found.status != 404) return found;

  const std::string now = FormatTime(CurrentTime());
  const Json about = {{"apiVersion", tree.root()["apiVersion"].text()},
                      {"kind", tree.root()["kind"].text()},
                      {"namespace", namespace_name},
                      {"name", metadata["name"].text()},
                      {"uid", metadata["uid"].text()}};
  const Json event = {{"metadata", {{"name", name}, {"annotations", annotations}}},
                      {"involvedObject", about},
                      {"type", "Warning"},
                      {"reason", reason},
                      {"message", Shorten(message, 32768)},
                      {"source", {{"component", kEventSource}}},
                      {"reportingComponent", kEventSource},
                      {"firstTimestamp", now},
                      {"lastTimestamp", now},
                      {"count", 1}};
  const Response created = client.Create(EventResource().Url(namespace_name), event);
  return created.status == 409 ? Response{.status = 200} : created;
}

}  // namespace jobgate

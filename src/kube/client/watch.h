#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "document/cell.h"
#include "kube/client/client.h"

namespace jobgate {

struct Selection {
  Resource resource;
  std::string namespace_name;  // Empty for every namespace.
  std::string field_selector;
  std::string label_selector;
  bool metadata_only = false;
  // ListAndWatch goes round these and the resource's own version, until it finds one that the cluster serves.
  std::vector<std::string> other_versions;
  std::chrono::seconds patience{65};  // For each page of a list. The API server gives up after 60.
  int retries = 10;
  std::chrono::seconds longest_backoff{10};  // Between two tries of ListAndWatch.
};

// The object lasts only for the call.
using EachObject = std::function<void(const Cell& object)>;

// Hands `each` every object, page by page. If the result is ok(), its body holds the list's
// `metadata`; if not, `each` may have seen only some.
Response List(Client& client, const Selection& selection, const EachObject& each, const std::stop_token& stop = {});

// What ListAndWatch keeps up to date. It is called from one thread.
class Mirror {
 public:
  virtual ~Mirror() = default;

  virtual void BeginList() = 0;
  // What was not Put since the latest BeginList is gone.
  virtual void EndList() = 0;
  virtual void Put(Json object) = 0;
  virtual void Remove(const Json& object) = 0;
  // A call failed, and will be made again. Until then the mirror may be behind.
  virtual void Interrupted(const Response& response) = 0;
  // The watch cannot go on from where it left off. The mirror is behind until the end of the next list.
  virtual void Expired(const Response& /*response*/) {}
  // A watch works again, from where it left off.
  virtual void Resumed() = 0;
};

// Logs that a Mirror was interrupted. Says nothing if the error is `last_error` again, and keeps it there.
void LogInterruption(const std::string& resource, const Response& response, std::string& last_error);

// Lists, then follows every change, through any failure, until stopped.
void ListAndWatch(Client& client, const Selection& selection, Mirror& mirror, const std::stop_token& stop);

}  // namespace jobgate

#include "controller/job_pass.h"

namespace jobgate {

Json MergePatchBetween(const Json& from, const Json& to) {
  if (!from.is_object() || !to.is_object()) return to;
  Json patch = Json::object();
  for (const auto& [key, value] : from.get_ref<const Json::object_t&>()) {
    if (!to.contains(key)) patch[key] = nullptr;
  }
  for (const auto& [key, value] : to.get_ref<const Json::object_t&>()) {
    const auto before = from.find(key);
    if (before == from.end()) {
      patch[key] = value;
    } else if (*before != value) {
      patch[key] = MergePatchBetween(*before, value);
    }
  }
  return patch;
}

JobPass::JobPass(Client& client, const Context& context, const Settings& settings, const JobKey& key, CachedJob cached,
                 std::atomic<uint64_t>& all_writes)
    : client_(&client),
      context_(&context),
      settings_(&settings),
      key_(&key),
      cached_(std::move(cached)),
      all_writes_(&all_writes) {
  Adopt(std::move(cached_.summary));
}

void JobPass::Adopt(Json object) {
  object_ = std::move(object);
  tree_.emplace(object_);
  job_ = std::make_unique<const Workload>(kind().Read(tree_->root(), key_->namespace_name, *context_));
}

bool JobPass::Check(const Response& response) {
  if (!response.ok()) failure_ = response;
  return response.ok();
}

bool JobPass::ReadLive() {
  if (failure_) return false;
  if (live_) return true;
  Response response = client_->Get(Url());
  if (!Check(response)) return false;
  const Tree read(response.body);
  if (read.root()["metadata"]["uid"].text() != cached_.uid) return Check({.status = 404, .error = "it was replaced"});
  Adopt(std::move(response.body));
  live_ = true;
  return true;
}

Json JobPass::PatchFor(const Change& change) const {
  Edits edits(job_->root.cell());
  change(*job_, edits);
  return edits.changed() ? MergePatchBetween(object_, edits.result()->ToJson()) : Json::object();
}

bool JobPass::Write(const Change& change) {
  if (settings_->observe || PatchFor(change).empty() || !ReadLive()) return false;
  Json patch = PatchFor(change);
  Json status_patch;
  if (served().has_status && patch.contains("status")) {
    status_patch["status"] = std::move(patch["status"]);
    patch.erase("status");
  }
  const bool stored = !patch.empty() && Send("", std::move(patch));
  const bool stored_status = !failure_ && !status_patch.empty() && Send("/status", std::move(status_patch));
  return stored || stored_status;
}

bool JobPass::Send(std::string_view subresource, Json patch) {
  const std::string version(job_->root["metadata"]["resourceVersion"].text());
  patch["metadata"]["resourceVersion"] = version;
  Response response = client_->MergePatch(Url().append(subresource), patch);
  if (!Check(response)) return false;
  ++writes_;
  ++*all_writes_;
  Adopt(std::move(response.body));
  const bool changed = job_->root["metadata"]["resourceVersion"].text() != version;
  wrote_in_vain_ = wrote_in_vain_ || !changed;
  return changed;
}

bool JobPass::Warn(std::string_view reason, std::string_view message, std::string_view occasion,
                   const Json& annotations) {
  return !failure_ && Check(WarnOnce(*client_, object_, reason, message, occasion, annotations));
}

void JobPass::LogWithJob(LogLevel level, std::string_view message, std::string_view detail) const {
  const LogField kind_field{"kind", served().kind_name()};
  if (detail.empty()) {
    Log(level, message, {kind_field, {"namespace", key_->namespace_name}, {"name", key_->name}});
  } else {
    Log(level, message, {kind_field, {"namespace", key_->namespace_name}, {"name", key_->name}, {"detail", detail}});
  }
}

}  // namespace jobgate

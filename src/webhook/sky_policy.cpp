#include "webhook/admission.h"

#include <algorithm>
#include <set>

#include "base/failure.h"
#include "document/builder.h"
#include "document/yaml/reader.h"
#include "document/yaml/writer.h"
#include "kinds/skypilot/read.h"
#include "kinds/skypilot/skypilot.h"
#include "kinds/skypilot/task.h"

namespace jobgate {
namespace {

constexpr std::string_view kSkyTextType = "text/plain; charset=utf-8";

// SkyPilot sends a JSON string that holds a JSON object.
Json DecodeSkyRequest(std::string_view body) {
  Json request = ParseJson(body, kMaxValues);
  if (request.is_string()) request = ParseJson(request.get_ref<const std::string&>(), kMaxValues);
  const Tree tree(request);
  if (!tree.root()["task"].is_string()) throw Failure("it has no task");
  if (const Field config = tree.root()["skypilot_config"]; config && !config.is_string()) {
    throw Failure("its skypilot_config is not YAML text");
  }
  return request;
}

// A syntax error's own message may quote the text, and so is not passed on.
Document ReadSkyYaml(std::string_view text, std::string_view what) {
  std::vector<SourceDocument> documents =
      ReadDocuments(text, {.dialect = Dialect::kPyYaml, .max_values = kMaxValues, .max_documents = 2});
  if (documents.empty()) return MakeDocument(Json::object());
  if (documents.size() > 1 || !documents.front().value->is_object()) {
    throw Failure(fmt::format("its {} is not one YAML map", what));
  }
  return std::move(documents.front().value);
}

// The caller is not authenticated, so its word must not pass for a Kubernetes user's.
std::string SkyUserName(const Field& request) {
  const Document user = ReadSkyYaml(request["user"].text(), "user");
  const std::string_view name = Tree(user).root()["name"].text();
  return name.empty() ? std::string() : fmt::format("skypilot:{}", name);
}

std::string_view SkyOperation(std::string_view request_name) {
  static constexpr std::string_view kNames[] = {"validate",        "optimize",
                                                "launch",          "exec",
                                                "jobs.launch",     "jobs.launch_cluster",
                                                "jobs.pool_apply", "serve.up",
                                                "serve.update",    "serve.launch_replica"};
  const auto* known = std::ranges::find(kNames, request_name);
  return known == std::end(kNames) ? "none" : *known;
}

std::string EncodeSkyReply(std::string_view task, const Field& request) {
  const Field config = request["skypilot_config"];
  return DumpJson(DumpJson({{"task", task}, {"skypilot_config", config ? config.text() : "{}\n"}}));
}

std::string ListSkyReasons(const Verdict& verdict) {
  std::string text = "jobgate refused this task:\n";
  for (const Finding& finding : verdict.findings) {
    if (finding.severity != Severity::kError) continue;
    text += fmt::format("- {}\n", DescribeWithPath(finding));
  }
  if (verdict.omitted > 0) text += fmt::format("- and {} more\n", verdict.omitted);
  return text;
}

// `sky exec` runs a task on a cluster that exists. The validation before it looks like any other, except that it has
// no options. Those before a managed job or a service have none either, and the request that follows them is judged.
bool StartsCluster(const Field& request) {
  const std::string_view name = request["request_name"].text();
  return name != "exec" && !(name == "validate" && request["request_options"].is_null());
}

// SkyPilot's client names no user, so what some user may launch passes there. Its server then asks again, with the
// name.
std::set<std::string> UsersWithExceptions(const Settings& settings, const Verdict& refusal) {
  std::set<std::string> users;
  const auto error = std::ranges::find(refusal.findings, Severity::kError, &Finding::severity);
  if (settings.policies == nullptr || error == refusal.findings.end()) return users;
  for (const Policy& policy : settings.policies->policies) {
    for (const Exception& exception : policy.exceptions) {
      if (std::ranges::find(exception.rules, error->rule) == exception.rules.end()) continue;
      // A glob matches its own text.
      for (const std::string& glob : exception.users)
        users.insert(glob.starts_with("skypilot:") ? glob : "skypilot:" + glob);
    }
  }
  return users;
}

// `sent` holds the request's task and config, as maps.
void ReviewSkyTask(const Field& request, const Cell& sent, const Settings& settings, const Context& context,
                   Answer& answer) {
  const std::string_view task_text = request["task"].text();
  const Tree tree(sent);
  const Cell& task = tree.root()["task"].cell();

  Request review = {.kind = &SkyTaskKind(), .object = &task, .user = {.name = SkyUserName(request)}, .can_retry = true};
  if (const std::string_view namespace_name = skypilot::NamespaceOf(tree.root()["task"], tree.root()["config"]);
      !namespace_name.empty()) {
    review.namespace_name = namespace_name;
  }
  const skypilot::LaunchContext launch(request["request_name"].text(), tree.root()["config"].ToJson(), context);
  review.starts_pods = StartsCluster(request);
  answer.user = review.user.name;
  Verdict verdict = Review(review, settings, launch);
  if (verdict.decision != Decision::kAllow && request["at_client_side"].is_true() && review.user.name.empty()) {
    for (const std::string& user : UsersWithExceptions(settings, verdict)) {
      review.user.name = user;
      Verdict theirs = Review(review, settings, launch);
      if (theirs.decision != Decision::kAllow) continue;
      verdict = std::move(theirs);
      break;
    }
  }

  answer.namespace_name = review.namespace_name;
  const auto credentials = verdict.findings.empty() ? KnownCredentials() : skypilot::CredentialsOf(sent);
  for (const Finding& finding : verdict.findings) {
    answer.findings.push_back({.rule = finding.rule,
                               .severity = finding.severity,
                               .policy = finding.policy,
                               .action = finding.action,
                               .observed = finding.observed});
    if (finding.action == Action::kWarn || finding.observed == Action::kWarn)
      answer.findings.back().message = credentials.Mask(finding.message);
  }
  answer.unchecked = verdict.unchecked;
  if (!verdict.findings.empty()) {
    answer.name = credentials.Mask(Shorten(tree.root()["task"]["name"].text(), 256));
  }

  if (verdict.decision != Decision::kAllow) {
    answer.status = 400;
    answer.content_type = kSkyTextType;
    answer.outcome = "deny";
    answer.body = credentials.Mask(ListSkyReasons(verdict));
  } else if (verdict.patch.empty()) {
    answer.outcome = "allow";
    answer.body = EncodeSkyReply(task_text, request);
  } else {
    answer.outcome = "patched";
    const Json written = task.ToJson();
    answer.body = EncodeSkyReply(RewriteYaml(task_text, written, verdict.patch.ApplyTo(written)), request);
  }
}

}  // namespace

Answer AnswerSkyPilot(std::string_view body, const Settings& settings, const Context& context) {
  Answer answer = {.kind = SkyTaskKind().info().kind};
  Document sent = NullDocument();
  try {
    const Json decoded = DecodeSkyRequest(body);
    const Tree tree(decoded);
    const Field request = tree.root();
    const std::string_view request_name = request["request_name"].text();
    answer.operation = SkyOperation(request_name);
    answer.dry_run = request["request_options"]["dryrun"].is_true();
    // SkyPilot writes these tasks itself. The user's task that they run comes here too.
    if (Contains({"jobs.launch_controller", "serve.launch_controller"}, request_name)) {
      answer.outcome = "skipped";
      answer.body = EncodeSkyReply(request["task"].text(), request);
    } else {
      DocumentBuilder both;
      std::vector<Cell> parts;
      for (const auto& [key, field] : {std::pair("task", "task"), std::pair("config", "skypilot_config")}) {
        const Document part = ReadSkyYaml(request[field].text(), field);
        both.Hold(part);
        parts.push_back(both.Member(key, *part));
      }
      sent = both.Finish(both.Map(parts));
      ReviewSkyTask(request, *sent, settings, context, answer);
    }
    return answer;
  } catch (const Failure& failure) {
    return {.status = 400,
            .content_type = kSkyTextType,
            .body = fmt::format("jobgate cannot read this as a request to an admin policy: {}\n", failure.what())};
  } catch (const std::exception& error) {
    // A library's message may quote the task, secrets included.
    return {.status = 500,
            .content_type = kSkyTextType,
            .body = "jobgate failed to judge this task\n",
            .kind = answer.kind,
            .outcome = "error",
            .error = skypilot::CredentialsOf(*sent).Mask(error.what())};
  }
}

}  // namespace jobgate

#include "webhook/admission.h"

#include <simdjson.h>

#include <memory>
#include <mutex>
#include <vector>

#include "base/failure.h"
#include "base/text.h"
#include "document/builder.h"
#include "engine/catalog.h"
#include "engine/claim_review.h"
#include "engine/fixed_rules.h"
#include "job/kind/kind.h"
#include "kube/claims.h"
#include "policy/policy_objects.h"

namespace jobgate {
namespace {

using Element = simdjson::simdjson_result<simdjson::dom::element>;

std::string_view TextOf(const Element& element) {
  std::string_view text;
  return element.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

// Parsers whose buffers are kept for the next request. They are not kept by thread: a thread may go on to wait for a
// slow peer, and there can be a thousand of those.
class ParserPool {
 public:
  struct GiveBack {
    void operator()(simdjson::dom::parser* used) const {
      std::unique_ptr<simdjson::dom::parser> parser(used);
      if (parser->capacity() > kMostKeptBytes) return;
      const std::lock_guard lock(pool->mutex_);
      pool->idle_.push_back(std::move(parser));
    }
    ParserPool* pool;
  };
  using Loan = std::unique_ptr<simdjson::dom::parser, GiveBack>;

  static Loan Borrow() {
    static ParserPool pool;
    const std::lock_guard lock(pool.mutex_);
    if (pool.idle_.empty()) pool.idle_.push_back(std::make_unique<simdjson::dom::parser>());
    Loan loan(pool.idle_.back().release(), {&pool});
    pool.idle_.pop_back();
    return loan;
  }

 private:
  static constexpr size_t kMostKeptBytes = size_t{64} << 10;

  std::mutex mutex_;
  std::vector<std::unique_ptr<simdjson::dom::parser>> idle_;
};

// A request's body, parsed within the limits on depth and values. Throws Failure.
class BodyParser {
 public:
  explicit BodyParser(std::string_view body) {
    constexpr size_t kEnvelopeDepth = 3;
    if (Trim(body).empty()) throw Failure("it is empty");
    simdjson::dom::parser& parser = *parser_;
    simdjson::error_code error = simdjson::SUCCESS;
    if (parser.capacity() < body.size()) error = parser.allocate(body.size(), kMaxNestingDepth + kEnvelopeDepth);
    if (error == simdjson::SUCCESS) error = parser.parse(body.data(), body.size()).get(root_);
    if (error == simdjson::DEPTH_ERROR)
      throw Failure(fmt::format("it nests more than {} levels deep", kMaxNestingDepth));
    if (error != simdjson::SUCCESS) throw Failure(fmt::format("it is not JSON: {}", simdjson::error_message(error)));
    // Each value takes at least one of these, so most large bodies need no count.
    if (parser.implementation->n_structural_indexes <= kMaxValues) return;
    for (const char* field : {"object", "oldObject"}) {
      simdjson::dom::element object;
      if (root_["request"][field].get(object) != simdjson::SUCCESS) continue;
      if (CountParsedValues(object) > kMaxValues)
        throw Failure(fmt::format("its {} holds more than {} values", field, kMaxValues));
    }
  }

  const simdjson::dom::element& root() const { return root_; }

 private:
  ParserPool::Loan parser_ = ParserPool::Borrow();
  simdjson::dom::element root_;
};

Element RequestOf(const simdjson::dom::element& review) {
  if (TextOf(review["kind"]) != "AdmissionReview") throw Failure("its kind is not AdmissionReview");
  if (TextOf(review["apiVersion"]) != "admission.k8s.io/v1") throw Failure("its apiVersion is not admission.k8s.io/v1");
  Element request = review["request"];
  if (!request.is_object()) throw Failure("it has no request");
  if (TextOf(request["uid"]).empty()) throw Failure("its request has no uid");
  return request;
}

// No rule reads managedFields, which is often most of an object. A status write needs it, to know whose fields are
// whose.
Document ObjectOf(const Element& request, std::string_view field) {
  simdjson::dom::object fields;
  if (request[field].get(fields) != simdjson::SUCCESS) throw Failure(fmt::format("its request has no {}", field));
  const bool whole = TextOf(request["subResource"]) == "status";
  // The text stays with the parser, which outlives the review.
  constexpr size_t kUsualBytes = 8192;
  DocumentBuilder builder(DocumentBuilder::Text::kBorrow, kUsualBytes);
  std::vector<Cell> members;
  for (const auto& [key, value] : fields) {
    if (whole || key != "metadata" || !value.is_object()) {
      members.push_back(builder.Member(key, builder.FromParsed(value)));
      continue;
    }
    std::vector<Cell> metadata;
    const simdjson::dom::object entries = value.get_object().value_unsafe();
    metadata.reserve(entries.size());
    for (const auto& [name, entry] : entries) {
      if (name != "managedFields") metadata.push_back(builder.Member(name, builder.FromParsed(entry)));
    }
    members.push_back(builder.Member(key, builder.Map(metadata)));
  }
  return builder.Finish(builder.Map(members));
}

const Kind* KindOf(const Element& request, const Catalog& catalog) {
  // A subresource has a kind of its own, such as Scale, but its parent's resource.
  const Element resource = request["resource"];
  if (!TextOf(request["subResource"]).empty()) {
    return catalog.FindByResource(TextOf(resource["group"]), TextOf(resource["version"]), TextOf(resource["resource"]));
  }
  const Element kind = request["kind"];
  if (TextOf(kind["kind"]).empty()) throw Failure("its request has no kind");
  const ResourceType type{TextOf(kind["group"]), TextOf(kind["version"]), TextOf(kind["kind"])};
  return catalog.Find(type.api_version(), type.kind);
}

std::vector<std::string> TextsOf(const Element& list) {
  std::vector<std::string> texts;
  simdjson::dom::array items;
  if (list.get(items) != simdjson::SUCCESS) return texts;
  for (const simdjson::dom::element item : items) {
    if (std::string_view text; item.get(text) == simdjson::SUCCESS) texts.emplace_back(text);
  }
  return texts;
}

User UserOf(const Element& request) {
  const Element info = request["userInfo"];
  User user{.name = std::string(TextOf(info["username"])),
            .groups = TextsOf(info["groups"]),
            .uid = std::string(TextOf(info["uid"]))};
  simdjson::dom::object extra;
  if (info["extra"].get(extra) != simdjson::SUCCESS) return user;
  for (const auto& [key, values] : extra) user.extra.emplace(key, TextsOf(simdjson::dom::element(values)));
  return user;
}

std::string_view OperationOf(const Element& request) {
  for (const std::string_view operation : {"CREATE", "UPDATE", "DELETE", "CONNECT"}) {
    if (TextOf(request["operation"]) == operation) return operation;
  }
  throw Failure("its operation is not CREATE, UPDATE, DELETE or CONNECT");
}

Verdict ReviewObject(Webhook webhook, const Element& review, const Kind& kind, const Settings& settings,
                     const Context& context, Answer& answer) {
  const bool is_update = answer.operation == "UPDATE";
  const Document object = ObjectOf(review, "object");
  const Document old_object = is_update ? ObjectOf(review, "oldObject") : Document();
  const Tree tree(object);
  if (HasTooManyRoles(tree.root())) throw Failure(fmt::format("its object has more than {} roles or tasks", kMaxRoles));
  const Field metadata = tree.root()["metadata"];
  if (answer.name.empty()) answer.name = metadata[metadata["name"] ? "name" : "generateName"].text();
  if (answer.namespace_name.empty()) answer.namespace_name = metadata["namespace"].text();

  const Request request{
      .kind = &kind,
      .operation = is_update ? Operation::kUpdate : Operation::kCreate,
      .object = object.get(),
      .old_object = old_object.get(),
      .namespace_name = answer.namespace_name.empty() && kind.info().namespaced ? "default" : answer.namespace_name,
      .subresource = std::string(TextOf(review["subResource"])),
      .user = UserOf(review),
      .can_retry = true};
  return webhook == Webhook::kMutate ? Mutate(request, settings, context) : Validate(request, settings, context);
}

// Null unless the request writes a Policy, a NamespacePolicy or a JobKind.
const PolicyKind* PolicyKindOf(const Element& review, const Answer& answer) {
  if (TextOf(review["kind"]["group"]) != kPolicyGroup || !TextOf(review["subResource"]).empty()) return nullptr;
  if (answer.operation != "CREATE" && answer.operation != "UPDATE") return nullptr;
  const auto* found = std::ranges::find(kPolicyKinds, TextOf(review["kind"]["kind"]), &PolicyKind::kind);
  return found != std::end(kPolicyKinds) ? found : nullptr;
}

void AnswerPolicyObject(const PolicyKind& kind, const Element& review, const Settings& settings, Answer& answer) {
  Json object = ObjectOf(review, "object")->ToJson();
  object.erase("status");
  // A stored policy that is broken can still be labelled, and lose its finalizers.
  const bool keeps_spec =
      answer.operation == "UPDATE" && ObjectOf(review, "oldObject")->ToJson()["spec"] == object["spec"];
  Verdict verdict;
  // The catalogue in force has a JobKind's earlier version, which is no rival to it.
  const Catalog& known = kind.kind == kJobKindObjects.kind ? BuiltInCatalog() : *settings.catalog;
  if (!keeps_spec) {
    for (Finding& fault : ReadPolicyObject(object, known.vocabulary()).faults) {
      fault.severity = Severity::kError;
      verdict.Refuse(std::move(fault), settings);
    }
  }
  answer.kind = kind.kind;
  answer.outcome = DecisionName(verdict.decision);
  answer.body = WriteResponse(Webhook::kValidate, answer.uid, {kPolicyGroup, kind.kind, answer.name}, verdict);
}

// Returns "ResourceClaimTemplate" or "ResourceClaim" if the request writes one, and else nothing.
std::string_view ClaimKindOf(const Element& review) {
  if (TextOf(review["kind"]["group"]) != kDeviceGroup || !TextOf(review["subResource"]).empty()) return {};
  if (!Contains({"CREATE", "UPDATE"}, TextOf(review["operation"]))) return {};
  for (const std::string_view kind : {"ResourceClaimTemplate", "ResourceClaim"}) {
    if (TextOf(review["kind"]["kind"]) == kind) return kind;
  }
  return {};
}

void AnswerClaim(std::string_view kind, const Element& review, const Settings& settings, const Context& context,
                 Answer& answer) {
  const Operation operation = answer.operation == "CREATE" ? Operation::kCreate : Operation::kUpdate;
  Verdict verdict =
      ReviewClaim(ObjectOf(review, "object"), answer.namespace_name, UserOf(review), settings, context, operation);
  answer.kind = kind;
  answer.outcome = DecisionName(verdict.decision);
  answer.body = WriteResponse(Webhook::kValidate, answer.uid, {kDeviceGroup, kind, answer.name}, verdict);
  answer.findings = std::move(verdict.findings);
  answer.unchecked = std::move(verdict.unchecked);
}

void AnswerRequest(Webhook webhook, const Element& review, const Settings& settings, const Context& context,
                   Answer& answer) {
  answer.uid = TextOf(review["uid"]);
  answer.operation = OperationOf(review);
  answer.user = TextOf(review["userInfo"]["username"]);
  answer.namespace_name = TextOf(review["namespace"]);
  answer.name = TextOf(review["name"]);
  bool dry_run = false;
  answer.dry_run = review["dryRun"].get(dry_run) == simdjson::SUCCESS && dry_run;

  if (const PolicyKind* policy = webhook == Webhook::kValidate ? PolicyKindOf(review, answer) : nullptr) {
    return AnswerPolicyObject(*policy, review, settings, answer);
  }
  if (const std::string_view claim = ClaimKindOf(review); !claim.empty() && webhook == Webhook::kValidate)
    return AnswerClaim(claim, review, settings, context, answer);
  const Kind* kind = KindOf(review, *settings.catalog);
  if (kind != nullptr) answer.kind = kind->info().name();
  Verdict verdict;
  if (kind != nullptr && (answer.operation == "CREATE" || answer.operation == "UPDATE")) {
    verdict = ReviewObject(webhook, review, *kind, settings, context, answer);
  }
  answer.body = WriteResponse(webhook, answer.uid,
                              {kind != nullptr ? kind->info().group : "", answer.kind, answer.name}, verdict);
  answer.outcome = kind == nullptr ? "skipped" : DecisionName(verdict.decision);
  // A job that is marked failed is counted as that by the validator, and as patched here.
  if (webhook == Webhook::kMutate && kind != nullptr) answer.outcome = verdict.patch.empty() ? "allow" : "patched";
  // The validator does not see what the mutator refuses.
  if (webhook == Webhook::kMutate && verdict.decision != Decision::kDeny) return;
  if (verdict.decision == Decision::kDeny) answer.outcome = DecisionName(verdict.decision);
  answer.findings = std::move(verdict.findings);
  answer.unchecked = std::move(verdict.unchecked);
}

// The webhooks for Pods, Deployments and claims fail open, so a 400 would let in one that was padded until it cannot be
// judged. Returns whether the body is the review of such an object, which it has then refused.
bool RefusePaddedWorkload(std::string_view body, const Settings& settings, std::string_view why, Answer& answer) {
  constexpr size_t kDeepestInKubernetes = 10'016;
  simdjson::dom::parser parser;
  if (parser.allocate(body.size(), kDeepestInKubernetes) != simdjson::SUCCESS) return false;
  const Element request = parser.parse(body.data(), body.size())["request"];
  const Kind* kind =
      settings.catalog->FindInAnyVersion(TextOf(request["kind"]["group"]), TextOf(request["kind"]["kind"]));
  const std::string_view name =
      kind != nullptr && !kind->info().is_training ? kind->info().name() : ClaimKindOf(request);
  if (name.empty() || TextOf(request["uid"]).empty() || !request["object"].is_object()) return false;
  answer.uid = TextOf(request["uid"]);
  answer.user = TextOf(request["userInfo"]["username"]);
  answer.namespace_name = TextOf(request["namespace"]);
  answer.name = TextOf(request["name"]);
  answer.kind = name;
  answer.outcome = DecisionName(Decision::kDeny);
  answer.findings = {{.rule = std::string(kTooLargeRule.id),
                      .path = {"spec"},
                      .message = fmt::format("the request cannot be judged, since {}", why),
                      .fix = "use fewer list items, and move data to a file",
                      .action = Action::kDeny}};
  answer.body = WriteResponse(Webhook::kValidate, answer.uid, {TextOf(request["kind"]["group"]), name, answer.name},
                              {.decision = Decision::kDeny, .findings = answer.findings});
  return true;
}

}  // namespace

Answer AnswerReview(Webhook webhook, std::string_view body, const Settings& settings, const Context& context) {
  Answer answer;
  try {
    const BodyParser parsed(body);
    AnswerRequest(webhook, RequestOf(parsed.root()), settings, context, answer);
    return answer;
  } catch (const Failure& failure) {
    const bool may_refuse = webhook == Webhook::kValidate && !settings.observe;
    if (may_refuse && RefusePaddedWorkload(body, settings, failure.what(), answer)) return answer;
    answer.status = 400;
    answer.outcome = "bad-request";
    answer.error = failure.what();
    answer.body = fmt::format("the body is not an AdmissionReview that jobgate can judge: {}\n", failure.what());
  } catch (const std::exception& error) {
    // The webhook's failurePolicy then decides. The text is for the platform's log, and not for the job's author.
    answer.error = error.what();
    answer.status = 500;
    answer.outcome = "error";
    answer.body = "jobgate failed to judge this request, which is a fault in jobgate\n";
  }
  answer.content_type = "text/plain; charset=utf-8";
  return answer;
}

}  // namespace jobgate

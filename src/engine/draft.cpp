#include "engine/draft.h"

#include <utility>
#include "base/budget.h"
#include "document/edits.h"

namespace jobgate {

Draft::Draft(const Json& object, const Request& request, const Context& context)
    : request_(request), context_(context), original_(&object), object_(&object) {}

const Workload& Draft::job() const {
  if (!job_) {
    const size_t spent = Budget::Spent();
    job_.emplace(request_.kind->Read(tree_.emplace(*object_).root(), request_.namespace_name, context_));
    cost_of_reading_ = Budget::Spent() - spent;
  }
  return *job_;
}

void Draft::Edit(const std::function<void(const Workload&, Edits&)>& edit) {
  Edits edits(*object_);
  edit(job(), edits);
  if (edits.changed()) Replace(edits.TakeResult());
}

void Draft::Replace(Json object) {
  Budget::Refund(std::exchange(cost_of_reading_, 0));
  job_.reset();
  tree_.reset();
  edited_ = std::move(object);
  object_ = &edited_;
}

Json Draft::Patch() const {
  Json patch = changed() ? MakePatch(*original_, *object_) : Json();
  return patch.empty() ? Json() : patch;
}

}  // namespace jobgate

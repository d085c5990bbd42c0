#include "engine/draft.h"

#include <utility>
#include "base/budget.h"
#include "document/edits.h"

namespace jobgate {

Draft::Draft(const Cell& object, const Request& request, const Context& context)
    : request_(request), context_(context), original_(&object), object_(Borrow(object)) {}

const Workload& Draft::job() const {
  if (!job_) {
    const size_t spent = Budget::Spent();
    job_.emplace(request_.kind->Read(tree_.emplace(*object_).root(), request_.namespace_name, context_));
    cost_of_reading_ = Budget::Spent() - spent;
  }
  return *job_;
}

void Draft::Edit(const std::function<void(const Workload&, Edits&)>& edit) {
  Edit([&](Edits& edits) { edit(job(), edits); });
}

void Draft::Edit(const std::function<void(Edits&)>& edit) {
  Edits edits(object_);
  edit(edits);
  if (!edits.changed()) return;
  Budget::Refund(std::exchange(cost_of_reading_, 0));
  job_.reset();
  tree_.reset();
  object_ = edits.result();
}

Patch Draft::patch() const { return object_.get() != original_ ? Patch(*original_, *object_) : Patch(); }

}  // namespace jobgate

#pragma once

#include "document/field.h"
#include "validate/schema/json_schema.h"

// A TrainJob's pod mixes its own values with its runtime's. These point a finding at the job's, where it is the cause.
namespace jobgate {

// As field.origin(). But resources that the job gives some of are the job's.
Origin OwnOriginOf(const Field& field);

// `at` is where `target` fails `schema`. If that is a map or a list of the runtime's, and one value of the job's in it
// makes it fail, that value; else `at`.
Field FindOwnCause(const JsonSchema& schema, const Field& target, const Field& at);

}  // namespace jobgate

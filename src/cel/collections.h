#pragma once

#include <optional>
#include <span>

#include "cel/evaluation.h"
#include "cel/shape.h"
#include "cel/value.h"

// Reads lists and maps alike, whether they are JSON, records, or were made by an expression.
namespace jobgate::cel {

// It copies nothing, and returns an error if the JSON cannot be converted as `shape` asks.
Value FromCell(const Cell& cell, const Shape* shape, Evaluation& evaluation);

size_t ListSize(const Value& list);
Value ItemAt(const Value& list, size_t index, Evaluation& evaluation);
std::span<const Value> ItemsOf(const Value& list, Evaluation& evaluation);

// In JSON a null counts as absent, as it does for Kubernetes. Find() gives it only if `nulls` is set.
std::optional<Value> Find(const Value& map, const Value& key, Evaluation& evaluation, bool nulls = false);
std::span<const Entry> EntriesOf(const Value& map, Evaluation& evaluation);

// Shows the evaluation's Witness all that is in a value.
void ReadWhole(const Value& value, Evaluation& evaluation);

}  // namespace jobgate::cel

#pragma once

#include "base/json.h"

// A record of which fields defaults added, so that they can be put back when an update drops them.
// It is a tree of maps that mirrors the object. A list is a map too, from each item's identity (its name, or else its
// position), so that it still fits when items have moved. A leaf, 1, stands for the whole value there.
namespace jobgate {

// What `after` has and `before` lacks. An empty map if that is nothing.
Json ListAdditions(const Json& before, const Json& after);

// Takes each of `additions` out of `object`, and any map or list that held nothing else.
// With `expected`, only those whose value is the same there.
void RemoveAdditions(const Json& additions, const Json* expected, Json& object);

// Copies each of `additions` from `old` into `object`, unless it has a value there or the list item is gone.
// With `expected`, only those whose value in `old` is the same as in `expected`.
void RestoreAdditions(const Json& additions, const Json& old, const Json* expected, Json& object);

}  // namespace jobgate

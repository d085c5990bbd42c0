// What nearly every folder includes. See cmake/Precompiled.cmake.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <any>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

// Never called. The templates that it uses are then compiled once, and not in each folder.
inline std::string InstantiateCommonTemplates(std::string_view text) {
  using Json = nlohmann::json;
  const std::string key(text);
  Json object = {{"a", 1}, {"b", key}, {"c", text}, {"d", true}, {"e", int64_t{1}}, {"f", size_t{1}}, {"g", 0.5}};
  Json list = Json::array({"a", nullptr, Json::object()});
  object["a"] = list;
  object[key] = std::move(list[0]);
  object[text] = std::vector<std::string>{key};
  object.merge_patch(Json::parse(text));
  object.erase(key);
  object.erase(text);
  list.push_back(object.at(key));
  const Json& fixed = object;
  for (const auto& item : fixed.items()) list.push_back(item.key());
  for (Json& item : list) item = fixed[key];
  std::map<std::string, std::string, std::less<>> map = {{key, key}};
  map[key] = map.find(text)->second;
  std::set<std::string> strings = {key};
  std::set<std::string_view> views = {text};
  std::vector<std::string> owned = {key};
  std::vector<std::string_view> borrowed = {text};
  owned.push_back(key);
  owned.push_back(key + "a" + key);
  owned.emplace_back(text);
  borrowed.push_back(text);
  strings.insert(key);
  views.insert(text);
  const auto shared = std::make_shared<const Json>(std::move(list));
  const bool same =
      object == *shared || fixed.contains(text) || fixed.find(text) == fixed.end() || strings.contains(key);
  return fmt::format("{}{}{}{}{}", text, object.dump(), object.get<int64_t>(), same, object.get<std::string>());
}

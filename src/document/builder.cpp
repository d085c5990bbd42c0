#include "document/builder.h"

#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

namespace jobgate {

struct DocumentBuilder::Storage {
  explicit Storage(size_t bytes) : memory(bytes) {}

  std::pmr::monotonic_buffer_resource memory;
  std::vector<Document> held;
};

std::pmr::monotonic_buffer_resource& DocumentBuilder::Memory() {
  // With its header, this much still comes from the allocator's quickest lists.
  constexpr size_t kUsualBytes = 896;
  if (!storage_) storage_ = std::make_shared<Storage>(expected_bytes_ > 0 ? expected_bytes_ : kUsualBytes);
  return storage_->memory;
}

Cell* DocumentBuilder::Allocate(size_t count) {
  return count == 0 ? nullptr : static_cast<Cell*>(Memory().allocate(count * sizeof(Cell), alignof(Cell)));
}

std::string_view DocumentBuilder::Copy(std::string_view text) {
  if (text.empty()) return "";
  return {static_cast<char*>(std::memcpy(Memory().allocate(text.size(), 1), text.data(), text.size())), text.size()};
}

const char* DocumentBuilder::Keep(std::string_view text) {
  return (text_ == Text::kBorrow && !text.empty() ? text : Copy(text)).data();
}

Cell DocumentBuilder::Container(Cell::Type type, const Cell* children, size_t count) {
  Cell cell(type);
  cell.children_ = children;
  cell.size_ = static_cast<uint32_t>(count);
  for (size_t i = 0; type == Cell::Type::kObject && i < count; ++i) cell.key_bits_ |= Cell::BitOf(children[i].key());
  return cell;
}

Cell DocumentBuilder::String(std::string_view text) {
  Cell cell(Cell::Type::kString);
  cell.text_ = Keep(text);
  cell.size_ = static_cast<uint32_t>(text.size());
  return cell;
}

Cell DocumentBuilder::Member(std::string_view key, Cell value) {
  value.key_ = Keep(key);
  value.key_size_ = static_cast<uint32_t>(key.size());
  return value;
}

Cell DocumentBuilder::List(std::span<const Cell> items) {
  Cell* kept = Allocate(items.size());
  std::uninitialized_copy(items.begin(), items.end(), kept);
  return Container(Cell::Type::kArray, kept, items.size());
}

Cell DocumentBuilder::Map(std::span<const Cell> members) {
  Cell* kept = Allocate(members.size());
  std::uninitialized_copy(members.begin(), members.end(), kept);
  return SortedMap(kept, members.size());
}

Cell DocumentBuilder::SortedMap(Cell* members, size_t count) {
  const auto less = [](const Cell& left, const Cell& right) { return MapKey::Less(left.key(), right.key()); };
  const std::span<Cell> all(members, count);
  // Kubernetes sends most keys in order.
  if (std::ranges::adjacent_find(all, std::not_fn(less)) == all.end())
    return Container(Cell::Type::kObject, members, count);
  // std::stable_sort allocates, which costs more than sorting a small map does.
  if (constexpr size_t kFewKeys = 32; count > kFewKeys) {
    std::ranges::stable_sort(all, less);
  } else {
    for (size_t i = 1; i < count; ++i) {
      for (size_t at = i; at > 0 && less(all[at], all[at - 1]); --at) std::swap(all[at], all[at - 1]);
    }
  }
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    if (i + 1 == count || all[i].key() != all[i + 1].key()) all[kept++] = all[i];
  }
  return Container(Cell::Type::kObject, members, kept);
}

Cell DocumentBuilder::From(const Json& value) {
  if (value.is_string()) return String(value.get_ref<const std::string&>());
  if (value.is_structured()) {
    Cell* const first = Allocate(value.size());
    Cell* next = first;
    if (value.is_array()) {
      for (const Json& item : value.get_ref<const Json::array_t&>()) std::construct_at(next++, From(item));
    } else {
      for (const auto& [key, member] : value.get_ref<const Json::object_t&>())
        std::construct_at(next++, Member(key, From(member)));
    }
    return Container(value.is_array() ? Cell::Type::kArray : Cell::Type::kObject, first, value.size());
  }
  Cell cell;
  if (value.is_number_float()) {
    cell = Cell(Cell::Type::kFraction);
    cell.fraction_ = value.get<double>();
  } else if (value.is_number()) {
    const bool is_huge = value.is_number_unsigned() && value.get<uint64_t>() > std::numeric_limits<int64_t>::max();
    cell = Cell(is_huge ? Cell::Type::kUnsigned : Cell::Type::kInteger);
    cell.integer_ = value.get<int64_t>();
  } else if (value.is_boolean()) {
    cell = Cell(Cell::Type::kBoolean);
    cell.integer_ = value.get<bool>() ? 1 : 0;
  }
  return cell;
}

Cell DocumentBuilder::FromParsed(const simdjson::dom::element& value) {
  Cell cell;
  Fill(cell, value);
  return cell;
}

void DocumentBuilder::Fill(Cell& cell, const simdjson::dom::element& value) {
  // simdjson counts no further than this.
  constexpr size_t kMostCounted = 0xFFFFFF;
  const auto size_of = [](const auto& container) {
    size_t size = container.size();
    if (size < kMostCounted) return size;
    size = 0;
    for (auto child = container.begin(); child != container.end(); ++child) ++size;
    return size;
  };
  // The cell keeps its key.
  const auto take = [&cell](const Cell& made) {
    cell.type_ = made.type_;
    cell.children_ = made.children_;
    cell.size_ = made.size_;
    cell.key_bits_ = made.key_bits_;
  };
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
    cell.type_ = Cell::Type::kString;
    cell.text_ = Keep(text);
    cell.size_ = static_cast<uint32_t>(text.size());
  } else if (simdjson::dom::object members; value.get(members) == simdjson::SUCCESS) {
    Cell* const first = Allocate(size_of(members));
    size_t count = 0;
    for (const auto& [key, member] : members) {
      Cell& child = *std::construct_at(first + count++);
      child.key_ = Keep(key);
      child.key_size_ = static_cast<uint32_t>(key.size());
      Fill(child, member);
    }
    take(SortedMap(first, count));
  } else if (simdjson::dom::array items; value.get(items) == simdjson::SUCCESS) {
    Cell* const first = Allocate(size_of(items));
    size_t count = 0;
    for (const simdjson::dom::element item : items) Fill(*std::construct_at(first + count++), item);
    take(Container(Cell::Type::kArray, first, count));
  } else {
    Cell scalar = From(ToJson(value));
    scalar.key_ = cell.key_;
    scalar.key_size_ = cell.key_size_;
    cell = scalar;
  }
}

Cell DocumentBuilder::From(const Cell& value) {
  if (value.is_null()) return {};
  if (value.is_string()) return String(value.text());
  Cell cell(value.type());
  if (!value.is_structured()) {
    if (value.is_fraction()) {
      cell.fraction_ = value.fraction_;
    } else {
      cell.integer_ = value.integer_;
    }
    return cell;
  }
  Cell* const first = Allocate(value.size());
  Cell* next = first;
  for (const Cell& child : value.children())
    std::construct_at(next++, value.is_object() ? Member(child.key(), From(child)) : From(child));
  return Container(value.type(), first, value.size());
}

void DocumentBuilder::Hold(Document other) {
  Memory();
  storage_->held.push_back(std::move(other));
}

Document DocumentBuilder::Finish(const Cell& root) {
  const Cell* kept = std::construct_at(Allocate(1), root);
  return {storage_, kept};
}

Document MakeDocument(const Json& value) {
  DocumentBuilder builder;
  return builder.Finish(builder.From(value));
}

Document ParseDocument(std::string_view text, size_t max_values) {
  // The cells of a Kubernetes object take about as much as its text does.
  DocumentBuilder builder(DocumentBuilder::Text::kCopy, 2 * text.size());
  simdjson::dom::parser parser;
  return builder.Finish(builder.FromParsed(ParseJsonInto(parser, text, max_values)));
}

}  // namespace jobgate

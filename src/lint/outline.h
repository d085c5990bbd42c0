#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "document/yaml/syntax.h"

namespace jobgate {

// The keys and list items of a YAML file, told from its indentation alone, so that it may be a template that does not
// parse. It says which line a field of the rendered output most likely came from.
class Outline {
 public:
  explicit Outline(std::string_view text);

  struct Sought {
    std::string_view kind;  // Of its object, as is the name.
    std::string_view name;
    Path path;
    std::string_view rendered_line;
  };

  // Returns the line of the field, or else of the nearest key above it that the text spells out.
  Position Locate(const Sought& field) const;

 private:
  struct Entry {
    Path::Step step;
    Position position;
    std::string value;  // The rest of the line, for a key.
    std::vector<Entry> children;
  };
  struct Match;

  static void AddLine(std::string_view line, int number, std::vector<Entry*>& open);
  static void Search(const Entry& entry, const Sought& field, Match so_far, Match& best);
  static std::string_view ValueOf(const Entry& map, std::initializer_list<std::string_view> keys);

  std::vector<Entry> documents_;
};

}  // namespace jobgate

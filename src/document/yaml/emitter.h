#pragma once

#include <yaml.h>

#include <string>

namespace jobgate {

// Writes one YAML document through libyaml. Maps and lists are always in block style: in flow style, libyaml would
// quote a number such as 22:22. Each call throws Failure if libyaml refuses it.
class YamlEmitter {
 public:
  enum class Collection { kMap, kList };

  YamlEmitter();
  YamlEmitter(const YamlEmitter&) = delete;
  YamlEmitter& operator=(const YamlEmitter&) = delete;
  ~YamlEmitter();

  // A map takes keys and values by turns. An empty `tag` is none.
  void Open(Collection collection, const std::string& tag = {});
  void Close(Collection collection);
  void Scalar(const std::string& text, yaml_scalar_style_t style, const std::string& tag = {});

  // Ends the document, and gives its text.
  std::string Finish();

 private:
  void Emit(int initialized);

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string text_;
};

}  // namespace jobgate

#include "core/execution/patches.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "core/execution/go_yaml.hpp"
#include "kubeio/json/library.hpp"
#include "kubeio/yaml.hpp"

namespace core {
namespace {

using kubeio::at;
using kubeio::text_at;
/// JSON inside a string keeps the order of its keys, and so does its patched text.
using OrderedJson = nlohmann::ordered_json;

/// Throws the library's exceptions.
template <class Document>
bool apply_operation(Document& document, const std::string& verb, const std::string& path,
                     Document value) {
  const typename Document::json_pointer pointer(path);
  Document& parent = document.at(pointer.parent_pointer());
  const std::string& key = pointer.back();
  const bool adds = verb == "add";
  if (!adds && verb != "replace" && verb != "remove") {
    return false;
  }
  if (parent.is_object() && (adds || parent.contains(key))) {
    parent[key] = std::move(value);
    return verb != "remove" || parent.erase(key) > 0;
  }
  // A negative position counts from the end, and so does "-".
  char* end = nullptr;
  auto index = key == "-" && adds ? -1 : std::strtoll(key.c_str(), &end, 10);
  const auto places = static_cast<long long>(parent.size()) + (adds ? 1 : 0);
  index += index < 0 ? places : 0;
  if (!parent.is_array() || key.empty() || (end != nullptr && *end != '\0') || index < 0 ||
      index >= places) {
    return false;
  }
  if (!adds) {
    parent.erase(parent.begin() + index);
  }
  if (verb != "remove") {
    parent.insert(parent.begin() + index, std::move(value));
  }
  return true;
}

template <class Document>
Result<> apply_operations(Document& document, const Json& operations, const char* path_key) {
  for (const Json* operation : kubeio::items_at(operations, "")) {
    const std::string verb = text_at(*operation, "operator");
    const std::string path = text_at(*operation, path_key);
    try {
      if (apply_operation(document, verb, path,
                          Document(kubeio::to_library(at(*operation, "value"))))) {
        continue;
      }
    } catch (const nlohmann::json::exception&) {
      return fail({.cause = fmt::format("it cannot {} {}: there is no such path", verb, path)});
    }
    return fail({.cause = fmt::format("it cannot {} {}", verb, path)});
  }
  return {};
}

Json* follow(Json& document, nlohmann::json::json_pointer pointer) {
  std::vector<std::string> keys;
  for (; !pointer.empty(); pointer.pop_back()) {
    keys.push_back(pointer.back());
  }
  Json* value = &document;
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    const std::size_t index = std::strtoull(key->c_str(), nullptr, 10);
    if (value->contains(*key)) {
      value = &(*value)[*key];
    } else if (value->is_array() && index < value->size() && std::to_string(index) == *key) {
      value = &(*value)[index];
    } else {
      return nullptr;
    }
  }
  return value;
}

}  // namespace

Result<> apply_patch(Json& document, const Json& operations, const char* path_key) {
  if (operations.empty()) {
    return {};
  }
  nlohmann::json tree = kubeio::to_library(document);
  return apply_operations(tree, operations, path_key).map([&] {
    document = kubeio::from_library(tree);
  });
}

Result<> override_field(Json& object, const Json& overrider) {
  const std::string path = text_at(overrider, "fieldPath");
  std::string* text = string_at(object, path);
  if (text == nullptr) {
    return fail({.cause = "there is no string at " + path});
  }
  const bool is_yaml = !at(overrider, "yaml").empty();
  auto content = is_yaml ? kubeio::parse_yaml(*text) : kubeio::parse_json(*text);
  if (!content) {
    return fail({.cause = fmt::format("{} cannot be read: {}", path, content.error().cause)});
  }
  if (is_yaml) {
    return apply_patch(*content, at(overrider, "yaml"), "subPath").map([&] {
      *text = to_go_yaml(*content);
    });
  }
  auto ordered = OrderedJson::parse(*text, nullptr, false);
  return apply_operations(ordered, at(overrider, "json"), "subPath").map([&] {
    *text = with_go_escapes(ordered.dump(-1, ' ', false, OrderedJson::error_handler_t::replace));
  });
}

std::string* string_at(Json& document, const std::string& pointer) {
  try {
    Json* value = follow(document, nlohmann::json::json_pointer(pointer));
    return value != nullptr && value->is_string() ? &value->edit_text() : nullptr;
  } catch (const nlohmann::json::exception&) {
    return nullptr;
  }
}

std::string with_go_escapes(const std::string& json_text) {
  std::string text;
  for (const char c : json_text) {
    if (c == '<' || c == '>' || c == '&') {
      text += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace core

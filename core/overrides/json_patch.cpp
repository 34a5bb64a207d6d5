#include "core/overrides/json_patch.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "kubeio/json/library.hpp"
#include "kubeio/json/scalar_table.hpp"
#include "kubeio/yaml/go_yaml.hpp"
#include "kubeio/yaml/verbatim.hpp"
#include "kubeio/yaml/yaml_scalar.hpp"

namespace core {
namespace {

/// Used for JSON inside a string, so that patching keeps the order of its keys.
using OrderedJson = nlohmann::ordered_json;

using Pointer = nlohmann::json::json_pointer;

std::vector<std::string> keys_of(Pointer pointer) {
  std::vector<std::string> keys;
  for (; !pointer.empty(); pointer.pop_back()) {
    keys.push_back(pointer.back());
  }
  return {keys.rbegin(), keys.rend()};
}

/// Finds the key that a path segment names in a map from `parse_yaml_verbatim`. An unquoted key
/// such as `on` matches both as it is written and as Go reads it, `true`.
std::string verbatim_key(const nlohmann::json& map, const std::string& name) {
  if (map.contains(name) || map.contains(kubeio::k_plain_mark + name)) {
    return map.contains(name) ? name : kubeio::k_plain_mark + name;
  }
  for (const auto& entry : map.items()) {
    if (entry.key().starts_with(kubeio::k_plain_mark)) {
      const auto value = kubeio::read_plain_scalar(std::string_view(entry.key()).substr(1));
      if (value && kubeio::to_text(*value) == name) {
        return entry.key();
      }
    }
  }
  return name;
}

/// Translates a JSON pointer into one for a document from `parse_yaml_verbatim`, which marks tags
/// and unquoted keys. Throws nlohmann-json's exceptions.
std::string verbatim_path(const nlohmann::json& document, const std::string& path) {
  Pointer found;
  for (const std::string& key : keys_of(Pointer(path))) {
    if (const auto& outer = document.at(found);
        outer.is_object() && !outer.empty() &&
        outer.begin().key().starts_with(kubeio::k_tag_mark)) {
      found /= outer.begin().key();
    }
    const auto& parent = document.at(found);
    found /= parent.is_object() ? verbatim_key(parent, key) : key;
  }
  return found.to_string();
}

/// Returns false if the operation cannot be applied. Throws nlohmann-json's exceptions if the path
/// is invalid or its parent does not exist.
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
  // A negative index counts from the end of the array. In an "add", "-" appends.
  char* end = nullptr;
  auto index = key == "-" && adds ? -1 : std::strtoll(key.c_str(), &end, 10);
  const auto places = static_cast<long long>(parent.size()) + (adds ? 1 : 0);
  index += index < 0 ? places : 0;
  const bool is_index = !key.empty() && (end == nullptr || *end == '\0');
  if (!parent.is_array() || !is_index || index < 0 || index >= places) {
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
Result<> apply_operations(Document& document, const Json& operations, const char* path_key,
                          std::string (*locate)(const Document&, const std::string&) = nullptr) {
  for (const Json* operation : items_at(operations, "")) {
    const std::string verb = text_at(*operation, "operator");
    const std::string path = text_at(*operation, path_key);
    try {
      if (apply_operation(document, verb, locate != nullptr ? locate(document, path) : path,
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

Json* find_at_pointer(Json& document, const Pointer& pointer) {
  Json* value = &document;
  for (const std::string& key : keys_of(pointer)) {
    const std::size_t index = std::strtoull(key.c_str(), nullptr, 10);
    if (value->contains(key)) {
      value = &(*value)[key];
    } else if (value->is_array() && index < value->size() && std::to_string(index) == key) {
      value = &(*value)[index];
    } else {
      return nullptr;
    }
  }
  return value;
}

tl::unexpected<Error> unreadable(const std::string& path, const Error& error) {
  return fail({.cause = fmt::format("{} cannot be read: {}", path, error.cause)});
}

/// If the text has several YAML documents, only the first is patched.
Result<> patch_yaml_text(std::string& text, const std::string& path, const Json& operations) {
  const auto documents = kubeio::parse_yaml_verbatim(text);
  if (!documents) {
    return unreadable(path, documents.error());
  }
  nlohmann::json first =
      documents->empty() ? nlohmann::json() : kubeio::to_library(documents->front());
  return apply_operations(first, operations, "subPath", verbatim_path).map([&] {
    text = kubeio::to_go_yaml(kubeio::from_library(first));
    for (std::size_t i = 1; i < documents->size(); ++i) {
      text += "---\n" + kubeio::to_go_yaml((*documents)[i]);
    }
  });
}

Result<> patch_json_text(std::string& text, const std::string& path, const Json& operations) {
  kubeio::ScalarTable scalars;
  const auto indexed = scalars.extract(text);
  if (!indexed) {
    return unreadable(path, indexed.error());
  }
  Json indexed_operations = Json::array();
  for (const Json* operation : items_at(operations, "")) {
    const auto value =
        scalars.extract(kubeio::to_text(at(*operation, "value"))).and_then(kubeio::parse_json);
    if (!value) {
      return fail(value.error());
    }
    indexed_operations.push_back({{"operator", at(*operation, "operator")},
                                  {"subPath", at(*operation, "subPath")},
                                  {"value", *value}});
  }
  auto document = OrderedJson::parse(*indexed, nullptr, false);
  return apply_operations(document, indexed_operations, "subPath").map([&] {
    text = with_go_escapes(
        scalars.restore(document.dump(-1, ' ', false, OrderedJson::error_handler_t::replace)));
  });
}

}  // namespace

Result<> apply_patch(Json& document, const Json& operations) {
  if (operations.empty()) {
    return {};
  }
  nlohmann::json tree = kubeio::to_library(document);
  return apply_operations(tree, operations, "path").map([&] {
    document = kubeio::from_library(tree);
  });
}

Result<> override_field(Json& object, const Json& overrider) {
  const std::string path = text_at(overrider, "fieldPath");
  std::string* text = string_at(object, path);
  if (text == nullptr) {
    return fail({.cause = "there is no string at " + path});
  }
  if (const Json& operations = at(overrider, "yaml"); !operations.empty()) {
    return patch_yaml_text(*text, path, operations);
  }
  const Json& operations = at(overrider, "json");
  return operations.empty() ? Result<>() : patch_json_text(*text, path, operations);
}

std::string* string_at(Json& document, const std::string& pointer) {
  try {
    Json* value = find_at_pointer(document, Pointer(pointer));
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

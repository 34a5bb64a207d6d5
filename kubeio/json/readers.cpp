#include <algorithm>

#include "kubeio/json/json.hpp"

namespace kubeio {

[[gnu::flatten]] const Json& at(const Json& json, std::string_view path) {
  const Json* value = &json;
  while (!path.empty()) {
    const std::size_t length = std::find(path.begin(), path.end(), '.') - path.begin();
    value = &(*value)[path.substr(0, length)];
    path.remove_prefix(std::min(length + 1, path.size()));
  }
  return *value;
}

bool has(const Json& json, std::string_view path) {
  return !at(json, path).is_null();
}

const std::string& text_at(const Json& json, std::string_view path) {
  return at(json, path).text();
}

std::int64_t integer_at(const Json& json, std::string_view path, std::int64_t fallback) {
  const Json& value = at(json, path);
  return value.is_number_integer() ? value.integer() : fallback;
}

bool flag_at(const Json& json, std::string_view path) {
  return at(json, path).flag();
}

std::vector<const Json*> items_at(const Json& json, std::string_view path) {
  std::vector<const Json*> items;
  if (const Json& value = at(json, path); value.is_array()) {
    items.reserve(value.size());
    for (const Json& item : value) {
      items.push_back(&item);
    }
  }
  return items;
}

std::vector<std::string> texts_at(const Json& json, std::string_view path) {
  std::vector<std::string> texts;
  if (const Json& value = at(json, path); value.is_array()) {
    texts.reserve(value.size());
    for (const Json& item : value) {
      texts.push_back(item.text());
    }
  }
  return texts;
}

StringMap map_at(const Json& json, std::string_view path) {
  StringMap map;
  for (const auto& [key, value] : at(json, path).items()) {
    map.emplace_hint(map.end(), key, value.text());
  }
  return map;
}

bool is_same_map(const Json& a, const Json& b) {
  return a == b || map_at(a, "") == map_at(b, "");
}

}  // namespace kubeio

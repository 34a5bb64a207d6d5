#include "core/helper/json_edit.hpp"

#include <algorithm>

namespace core {
namespace {

void drop_fields(Json& json, bool (*unwanted)(const Json&)) {
  if (!json.is_structured()) {
    return;
  }
  for (Json& part : json) {
    drop_fields(part, unwanted);
  }
  if (json.is_object()) {
    json.erase_if(unwanted);
  }
}

}  // namespace

Json& object_at(Json& json, std::string_view path) {
  if (!json.is_object()) {
    json = Json::object();
  }
  if (path.empty()) {
    return json;
  }
  const std::size_t length = std::min(path.find('.'), path.size());
  return object_at(json[path.substr(0, length)], path.substr(std::min(length + 1, path.size())));
}

void erase_at(Json& json, std::string_view path, std::initializer_list<const char*> keys) {
  const Json& holder = at(json, path);
  if (std::any_of(keys.begin(), keys.end(),
                  [&](const char* key) { return holder.contains(key); })) {
    Json& edited = object_at(json, path);
    for (const char* key : keys) {
      edited.erase(key);
    }
  }
}

void copy_at(Json& to, const Json& from, std::string_view path, const char* key) {
  if (const Json& value = at(at(from, path), key); !value.is_null()) {
    object_at(to, path).set(key, value);
  }
}

Json pick(const Json& from, std::initializer_list<const char*> keys) {
  Json picked = Json::object();
  for (const char* key : keys) {
    copy_at(picked, from, "", key);
  }
  return picked;
}

Json without_nulls(Json json) {
  drop_fields(json, [](const Json& value) { return value.is_null(); });
  return json;
}

bool is_same_but_for_nulls(const Json& a, const Json& b) {
  return a == b || without_nulls(a) == without_nulls(b);
}

Json without_zeros(Json json) {
  drop_fields(json, [](const Json& value) {
    return value.empty() || value == false || value == 0 ||
           (value.is_string() && value.text().empty());
  });
  return json;
}

}  // namespace core

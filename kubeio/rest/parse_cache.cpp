#include "kubeio/rest/parse_cache.hpp"

#include <array>
#include <functional>
#include <string>
#include <utility>

#include "kubeio/base/text.hpp"
#include "kubeio/http/managed_fields.hpp"
#include "kubeio/rest/unparsable.hpp"

namespace kubeio::remote {
namespace {

constexpr std::size_t k_max_cached_bytes = std::size_t{16} << 10U;

struct CacheEntry {
  std::string text;
  bool keeps_field_sets = false;
  Json json;
};

Result<Json> parse_trimmed(std::string_view text, Nesting nesting, bool keeps_field_sets) {
  return keeps_field_sets ? parse_reply(text) : parse_reply(without_field_sets(text, nesting));
}

}  // namespace

Result<Json> parse_object_cached(std::string_view object, bool keeps_field_sets) {
  // All servers share one cache, so that its size does not grow with the fleet.
  static std::array<CacheEntry, 256> recent;
  const std::string_view text = trim(object);
  if (text.empty() || text.size() > k_max_cached_bytes) {
    return parse_trimmed(text, Nesting::object, keeps_field_sets);
  }
  CacheEntry& entry = recent[std::hash<std::string_view>()(text) % recent.size()];
  if (entry.text == text && entry.keeps_field_sets == keeps_field_sets) {
    return std::exchange(entry, {}).json;
  }
  auto json = parse_trimmed(text, Nesting::object, keeps_field_sets);
  if (json) {
    entry = {std::string(text), keeps_field_sets, *json};
  }
  return json;
}

Result<Json> parse_event(std::string_view line, bool keeps_field_sets) {
  for (const auto& [type, start] :
       {std::pair<const char*, std::string_view>{"ADDED", R"({"type":"ADDED","object":)"},
        {"MODIFIED", R"({"type":"MODIFIED","object":)"}}) {
    if (line.starts_with(start) && line.ends_with('}')) {
      const auto object = parse_object_cached(
          line.substr(start.size(), line.size() - start.size() - 1), keeps_field_sets);
      if (object) {
        return Json{{"type", type}, {"object", *object}};
      }
    }
  }
  return parse_trimmed(line, Nesting::event, keeps_field_sets);
}

}  // namespace kubeio::remote

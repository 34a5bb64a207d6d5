#include "kubeio/meta/strategic_merge.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace kubeio {
namespace {

/// The key by which the items of this list are merged, or empty if the list is replaced.
std::string merge_key_of(const std::string& list) {
  static const StringMap k_keys = {{"containers", "name"},
                                   {"initContainers", "name"},
                                   {"env", "name"},
                                   {"volumes", "name"},
                                   {"imagePullSecrets", "name"},
                                   {"resourceClaims", "name"},
                                   {"schedulingGates", "name"},
                                   {"volumeMounts", "mountPath"},
                                   {"volumeDevices", "devicePath"},
                                   {"ports", "containerPort"},
                                   {"hostAliases", "ip"},
                                   {"topologySpreadConstraints", "topologyKey"}};
  const auto found = k_keys.find(list);
  return found == k_keys.end() ? "" : found->second;
}

Result<Json> merge_mapping(Json target, const Json& patch, const std::string& path);

Result<Json> merge_list(const Json& target, const Json& patch, const std::string& merge_key,
                        const std::string& path) {
  const Json replacement = {{"$patch", "replace"}};
  const bool replaces = std::find(patch.begin(), patch.end(), replacement) != patch.end();
  Json merged = target.is_array() && !replaces ? target : Json::array();
  for (const Json& item : patch) {
    if (item == replacement) {
      continue;
    }
    const bool is_mount_by_name = merge_key == "mountPath" && !item.contains(merge_key);
    const std::string key = is_mount_by_name ? "name" : merge_key;
    if (!item.contains(key)) {
      return fail_usage(fmt::format("an item of {} has no {}", path, merge_key));
    }
    const auto is_same = [&](const Json& other) { return at(other, key) == item[key]; };
    if (item["$patch"] == "delete") {
      merged.erase_if(is_same);
      continue;
    }
    const Json& known = merged;
    const auto index = static_cast<std::size_t>(
        std::distance(known.begin(), std::find_if(known.begin(), known.end(), is_same)));
    auto one = merge_mapping(index < known.size() ? known[index] : Json(), item, path);
    if (!one) {
      return one;
    }
    merged[index] = std::move(*one);
  }
  return merged;
}

Result<Json> merge_mapping(Json target, const Json& patch, const std::string& path) {
  const Json& directive = patch["$patch"];
  if (!directive.is_null() && directive != "replace" && directive != "merge") {
    return fail_usage(fmt::format("$patch is {} at {}", to_text(directive), path),
                      "use delete, replace or merge");
  }
  if (!target.is_object() || directive == "replace") {
    target = Json::object();
  }
  if (patch.contains("$retainKeys")) {
    const Json before = target;
    for (const auto& [key, value] : before.items()) {
      if (!contains(texts_at(patch, "$retainKeys"), key)) {
        target.erase(key);
      }
    }
  }
  for (const auto& [key, value] : patch.items()) {
    if (key == "$patch" || key == "$retainKeys" || key.starts_with("$setElementOrder/")) {
      continue;
    }
    const std::string field = path + "." + key;
    if (key.starts_with('$')) {
      return fail_usage("the directive " + field + " is not supported", "use a JSON patch");
    }
    if (value.is_null() || at(value, "$patch") == "delete") {
      target.erase(key);
      continue;
    }
    const Json& old = std::as_const(target)[key];
    if (old.is_structured() && old.type() != value.type()) {
      return fail_usage(field + (old.is_array() ? " must be a list" : " must be a mapping"));
    }
    const std::string merge_key = value.is_array() ? merge_key_of(key) : "";
    auto merged = value.is_object()    ? merge_mapping(old, value, field)
                  : !merge_key.empty() ? merge_list(old, value, merge_key, field)
                                       : Result<Json>(value);
    if (!merged) {
      return merged;
    }
    target.set(key, std::move(*merged));
  }
  return target;
}

}  // namespace

Result<Json> apply_strategic_merge(const Json& workload, const Json& patch) {
  return merge_mapping(workload, patch, "");
}

}  // namespace kubeio

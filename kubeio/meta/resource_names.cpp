#include "kubeio/meta/resource_names.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "kubeio/base/text.hpp"

namespace kubeio {
namespace {

/// `suffix` is what follows the first dot of the user's word.
bool has_group_suffix(const ApiResource& resource, const std::string& suffix) {
  const std::string group = resource.type.group();
  const std::string& api_version = resource.type.api_version;
  const std::string version = api_version.substr(api_version.find('/') + 1);
  return suffix == version + "." + group ||
         (resource.preferred && (suffix.empty() || (group + ".").starts_with(suffix + ".")));
}

}  // namespace

std::optional<ApiResource> find_resource(const Discovery& discovery, std::string_view word) {
  const std::string lower = lower_case(word);
  const auto dot = lower.find('.');
  const std::string name = lower.substr(0, dot);
  const std::string suffix = dot == std::string::npos ? "" : lower.substr(dot + 1);
  std::optional<ApiResource> best;
  int best_rank = 0;
  for (const ApiResource& resource : discovery.resources) {
    const bool is_full_name =
        name == resource.type.plural || name == lower_case(resource.type.kind);
    if ((!is_full_name && !contains(resource.short_names, name)) ||
        !has_group_suffix(resource, suffix)) {
      continue;
    }
    // A whole group wins over a longer group that starts with the same words.
    const int rank = (is_full_name ? 3 : 1) + (suffix == resource.type.group() ? 1 : 0);
    if (rank > best_rank) {
      best = resource;
      best_rank = rank;
    }
  }
  return best;
}

std::vector<ApiResource> resources_in_category(const Discovery& discovery,
                                               std::string_view category) {
  std::vector<ApiResource> found;
  std::copy_if(discovery.resources.begin(), discovery.resources.end(), std::back_inserter(found),
               [category](const ApiResource& resource) {
                 return resource.preferred && contains(resource.categories, category);
               });
  return found;
}

}  // namespace kubeio

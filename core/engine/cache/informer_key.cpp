#include "core/engine/cache/informer_key.hpp"

#include <string>
#include <tuple>

namespace core {

InformerKey::InformerKey(const ResourceType& of, std::string_view in, std::string_view named,
                         bool is_watched)
    : type(&of), ns(in), name(named), watched(is_watched) {}

InformerKey::InformerKey(const Query& query, bool is_watched)
    : InformerKey(query.type, query.ns, query.name, is_watched) {
  metadata_only = query.metadata_only;
  label_selector = query.label_selector;
  field_selector = query.field_selector;
}

Query InformerKey::query() const {
  return {*type,
          std::string(ns),
          std::string(name),
          std::string(label_selector),
          std::string(field_selector),
          metadata_only};
}

bool InformerKey::has_scope_of(const InformerKey& other) const {
  return type->plural == other.type->plural && type->api_version == other.type->api_version &&
         ns == other.ns && name == other.name;
}

bool InformerKey::operator<(const InformerKey& other) const {
  // Lengths tell most keys apart, and are the quickest to compare.
  const auto lengths = [](const InformerKey& key) {
    return std::tuple(key.type->plural.size(), key.ns.size(), key.name.size());
  };
  const auto fields = [](const InformerKey& key) {
    return std::tie(key.type->plural, key.type->api_version, key.ns, key.name, key.watched,
                    key.metadata_only, key.label_selector, key.field_selector);
  };
  return lengths(*this) != lengths(other) ? lengths(*this) < lengths(other)
                                          : fields(*this) < fields(other);
}

}  // namespace core

#include "core/engine/cache/informer_key.hpp"

#include <string>
#include <tuple>

namespace core {

FeedKey::FeedKey(const ResourceType& of, std::string_view in, std::string_view named,
                 bool is_watched)
    : type(&of), ns(in), name(named), watched(is_watched) {}

FeedKey::FeedKey(const Query& query, bool is_watched)
    : FeedKey(query.type, query.ns, query.name, is_watched) {
  metadata_only = query.metadata_only;
  label_selector = query.label_selector;
  field_selector = query.field_selector;
}

Query FeedKey::query() const {
  return {*type,
          std::string(ns),
          std::string(name),
          std::string(label_selector),
          std::string(field_selector),
          metadata_only};
}

bool FeedKey::has_scope_of(const FeedKey& other) const {
  return type->plural == other.type->plural && type->api_version == other.type->api_version &&
         ns == other.ns && name == other.name;
}

bool FeedKey::operator<(const FeedKey& other) const {
  // Lengths tell most keys apart, and are the quickest to compare.
  const auto lengths = [](const FeedKey& key) {
    return std::tuple(key.type->plural.size(), key.ns.size(), key.name.size());
  };
  const auto fields = [](const FeedKey& key) {
    return std::tie(key.type->plural, key.type->api_version, key.ns, key.name, key.watched,
                    key.metadata_only, key.label_selector, key.field_selector);
  };
  return lengths(*this) != lengths(other) ? lengths(*this) < lengths(other)
                                          : fields(*this) < fields(other);
}

}  // namespace core

#pragma once

#include <string_view>

#include "core/api/aliases.hpp"

namespace core {

/// Which feed is meant. It refers to a query's strings, so that asking for a feed copies none.
struct FeedKey {
  FeedKey(const ResourceType& of, std::string_view in, std::string_view named, bool is_watched);
  FeedKey(const Query& query, bool is_watched);

  [[nodiscard]] Query query() const;
  /// Feeds that can cover one object have the same type, namespace and name, and stand together.
  [[nodiscard]] bool has_scope_of(const FeedKey& other) const;
  bool operator<(const FeedKey& other) const;

  const ResourceType* type;
  std::string_view ns;
  std::string_view name;
  bool watched;
  bool metadata_only = false;
  std::string_view label_selector;
  std::string_view field_selector;
};

}  // namespace core

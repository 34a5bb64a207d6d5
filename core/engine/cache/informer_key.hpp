#pragma once

#include <string_view>

#include "core/api/aliases.hpp"

// The key under which the cache stores an informer.
namespace core {

/// Identifies an informer. The key points to a query's strings instead of owning them, so that a
/// lookup copies nothing.
struct InformerKey {
  InformerKey(const ResourceType& of, std::string_view in, std::string_view named, bool is_watched);
  InformerKey(const Query& query, bool is_watched);

  [[nodiscard]] Query query() const;
  /// Whether both keys have the same type, namespace and name. Such keys sort next to each other,
  /// which lets the cache find every informer that may hold a given object.
  [[nodiscard]] bool has_scope_of(const InformerKey& other) const;
  bool operator<(const InformerKey& other) const;

  const ResourceType* type;
  std::string_view ns;
  std::string_view name;
  bool watched;
  bool metadata_only = false;
  std::string_view label_selector;
  std::string_view field_selector;
};

}  // namespace core

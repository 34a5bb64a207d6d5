#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/engine/cache/subscriber.hpp"
#include "core/engine/cache/view.hpp"

// The object store of an informer, like client-go's Indexer. It also tracks which subscribers each
// change must wake.
namespace core {

/// Stores objects by namespace and name, and by any `Index` that has been used. Each read returns
/// its result together with the narrowest topic that is woken when that result changes.
class Indexer {
 public:
  template <class T>
  struct Read {
    T value;
    Topic& topic;
  };

  [[nodiscard]] const Object* peek(const std::string& ns, const std::string& name) const;
  [[nodiscard]] Read<const Object*> find(const ObjectRef& ref);
  [[nodiscard]] Read<const Object*> find(const ObjectRef& ref, const Predicate& predicate);
  /// Lists the objects in a namespace, or in all namespaces if `ns` is empty.
  [[nodiscard]] Read<Objects> list(const std::string& ns);
  [[nodiscard]] Read<Objects> lookup(const Index& index, const std::string& key);
  /// The topic that is woken when any object is added, is deleted, or changes in a way that the
  /// predicate matches.
  [[nodiscard]] Topic& topic_of(const Predicate& predicate);

  /// Stores the object, or removes the stored object if `object` is null, and wakes the affected
  /// subscribers. Returns the object that was stored or removed, or nothing if there was no change.
  std::optional<Object> store(const std::string& ns, const std::string& name, const Object* object);

  void wake_all();
  /// Drops the entries that have neither an object nor a subscriber. Returns whether any subscriber
  /// is left.
  bool drop_unused();

 private:
  /// One namespace and name. An entry without an object holds the subscribers that found it absent.
  struct Entry {
    std::optional<Object> object;
    Topic topic;
  };
  struct NamespaceStore {
    std::unordered_map<std::string, Entry> entries;
    /// The entries that have an object, sorted by name. The list is built on demand.
    std::vector<const Entry*> sorted;
    Topic topic;
  };
  struct IndexBucket {
    std::vector<const Entry*> entries;  ///< Sorted by namespace, then name.
    Topic topic;
  };
  struct IndexData {
    std::unordered_map<std::string, IndexBucket> buckets;
    std::vector<std::string> (*keys)(const Object&);
  };
  struct PredicateTopics {
    Topic any_object;
    std::map<std::pair<std::string, std::string>, Topic> by_object;
    bool (*differs)(const Object&, const Object&);
  };

  static bool is_before(const Entry* a, const Entry* b);
  static const std::vector<const Entry*>& in_order(NamespaceStore& ns_store);
  static void add_objects(NamespaceStore& ns_store, Objects& objects);
  PredicateTopics& predicate_topics(const Predicate& predicate);
  static void update_index(IndexData& index_data, const Entry& entry,
                           const std::vector<std::string>& keys, bool add);
  void each_topic(const std::function<void(const Topic&)>& action) const;

  std::unordered_map<std::string, NamespaceStore> m_namespaces;  ///< By namespace.
  Topic m_all;
  std::map<std::string_view, IndexData> m_indexes;
  std::map<std::string_view, PredicateTopics> m_predicates;
};

}  // namespace core

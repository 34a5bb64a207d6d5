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
class Shelves {
 public:
  template <class T>
  struct Read {
    T answer;
    Topic& topic;
  };

  [[nodiscard]] const Object* peek(const std::string& ns, const std::string& name) const;
  [[nodiscard]] Read<const Object*> find(const ObjectRef& ref);
  [[nodiscard]] Read<const Object*> find(const ObjectRef& ref, const Facet& facet);
  /// Lists the objects in a namespace, or in all namespaces if `ns` is empty.
  [[nodiscard]] Read<Objects> list(const std::string& ns);
  [[nodiscard]] Read<Objects> lookup(const Index& index, const std::string& key);
  /// The topic that is woken when any object is added, is deleted, or changes in a way that the
  /// predicate matches.
  [[nodiscard]] Topic& topic_of(const Facet& facet);

  /// Stores the object, or removes the stored object if `object` is null, and wakes the affected
  /// subscribers. Returns the object that was stored or removed, or nothing if there was no change.
  std::optional<Object> store(const std::string& ns, const std::string& name, const Object* object);

  void wake_all();
  /// Drops the entries that have neither an object nor a subscriber. Returns whether any subscriber
  /// is left.
  bool tidy();

 private:
  /// One namespace and name. An entry without an object holds the subscribers that found it absent.
  struct Place {
    std::optional<Object> object;
    Topic topic;
  };
  struct Shelf {
    std::unordered_map<std::string, Place> places;
    /// The entries that have an object, sorted by name. The list is built on demand.
    std::vector<const Place*> sorted;
    Topic topic;
  };
  struct Drawer {
    std::vector<const Place*> places;  ///< Sorted by namespace, then name.
    Topic topic;
  };
  struct Filing {
    std::unordered_map<std::string, Drawer> drawers;
    std::vector<std::string> (*keys)(const Object&);
  };
  struct FacetReaders {
    Topic of_any;
    std::map<std::pair<std::string, std::string>, Topic> of_one;
    bool (*differs)(const Object&, const Object&);
  };

  static bool is_before(const Place* a, const Place* b);
  static const std::vector<const Place*>& in_order(Shelf& shelf);
  static void add_objects(Shelf& shelf, Objects& objects);
  FacetReaders& readers_of(const Facet& facet);
  static void file(Filing& filing, const Place& place, const std::vector<std::string>& keys,
                   bool add);
  void each_topic(const std::function<void(const Topic&)>& action) const;

  std::unordered_map<std::string, Shelf> m_shelves;  ///< By namespace.
  Topic m_all;
  std::map<std::string_view, Filing> m_filings;
  std::map<std::string_view, FacetReaders> m_facets;
};

}  // namespace core

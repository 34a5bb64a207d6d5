#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/engine/cache/subscriber.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// The objects of one feed, and who has to hear of which change. Each read gives the narrowest
/// topic that covers its answer.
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
  /// Of every namespace, if none is given.
  [[nodiscard]] Read<Objects> list(const std::string& ns);
  [[nodiscard]] Read<Objects> lookup(const Index& index, const std::string& key);
  /// Of any object's coming, going, or change in the facet.
  [[nodiscard]] Topic& topic_of(const Facet& facet);

  /// Puts an object in its place, or takes out the one that is there, and wakes whom that concerns.
  /// Gives the object, or nothing if it was so already.
  std::optional<Object> store(const std::string& ns, const std::string& name, const Object* object);

  void wake_all();
  /// Drops the places that have neither an object nor a reader. Gives whether there is any reader.
  bool tidy();

 private:
  struct Place {
    std::optional<Object> object;
    Topic topic;
  };
  struct Shelf {
    std::unordered_map<std::string, Place> places;
    std::vector<const Place*> sorted;  ///< Those with an object, by name. Made when asked for.
    Topic topic;
  };
  struct Drawer {
    std::vector<const Place*> places;  ///< By namespace, then name.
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

#include "core/engine/cache/indexer.hpp"

#include <algorithm>
#include <tuple>

namespace core {

const Object* Shelves::peek(const std::string& ns, const std::string& name) const {
  const auto shelf = m_shelves.find(ns);
  if (shelf == m_shelves.end()) {
    return nullptr;
  }
  const auto place = shelf->second.places.find(name);
  return place != shelf->second.places.end() && place->second.object ? &*place->second.object
                                                                     : nullptr;
}

Shelves::Read<const Object*> Shelves::find(const ObjectRef& ref) {
  Place& place = m_shelves[ref.ns].places[ref.name];
  return {place.object ? &*place.object : nullptr, place.topic};
}

Shelves::Read<const Object*> Shelves::find(const ObjectRef& ref, const Facet& facet) {
  return {peek(ref.ns, ref.name), readers_of(facet).of_one[{ref.ns, ref.name}]};
}

bool Shelves::is_before(const Place* a, const Place* b) {
  return std::tie(a->object->ns(), a->object->name()) <
         std::tie(b->object->ns(), b->object->name());
}

const std::vector<const Shelves::Place*>& Shelves::in_order(Shelf& shelf) {
  if (shelf.sorted.empty()) {
    for (const auto& [name, place] : shelf.places) {
      if (place.object) {
        shelf.sorted.push_back(&place);
      }
    }
    std::sort(shelf.sorted.begin(), shelf.sorted.end(), is_before);
  }
  return shelf.sorted;
}

void Shelves::add_objects(Shelf& shelf, Objects& objects) {
  for (const Place* place : in_order(shelf)) {
    objects.push_back(*place->object);
  }
}

Shelves::Read<Objects> Shelves::list(const std::string& ns) {
  Objects objects;
  if (!ns.empty()) {
    Shelf& shelf = m_shelves[ns];
    add_objects(shelf, objects);
    return {std::move(objects), shelf.topic};
  }
  std::map<std::string_view, Shelf*> by_name;
  for (auto& [name, shelf] : m_shelves) {
    by_name.emplace(name, &shelf);
  }
  for (const auto& [name, shelf] : by_name) {
    add_objects(*shelf, objects);
  }
  return {std::move(objects), m_all};
}

Shelves::Read<Objects> Shelves::lookup(const Index& index, const std::string& key) {
  const auto [entry, is_new] = m_filings.try_emplace(index.name);
  Filing& filing = entry->second;
  if (is_new) {
    filing.keys = index.keys;
    // The list is sorted, so each object is appended at the end of its bucket.
    for (const Object& object : list("").answer) {
      file(filing, m_shelves[object.ns()].places[object.name()], index.keys(object), true);
    }
  }
  Drawer& drawer = filing.drawers[key];
  Read<Objects> read{{}, drawer.topic};
  read.answer.reserve(drawer.places.size());
  for (const Place* place : drawer.places) {
    read.answer.push_back(*place->object);
  }
  return read;
}

Shelves::FacetReaders& Shelves::readers_of(const Facet& facet) {
  FacetReaders& readers = m_facets[facet.name];
  readers.differs = facet.differs;
  return readers;
}

Topic& Shelves::topic_of(const Facet& facet) {
  return readers_of(facet).of_any;
}

void Shelves::file(Filing& filing, const Place& place, const std::vector<std::string>& keys,
                   bool add) {
  for (const std::string& key : keys) {
    Drawer& drawer = filing.drawers[key];
    auto& places = drawer.places;
    const auto found = std::lower_bound(places.begin(), places.end(), &place, is_before);
    const bool is_filed = found != places.end() && *found == &place;
    if (add && !is_filed) {
      places.insert(found, &place);
    } else if (!add && is_filed) {
      places.erase(found);
    }
    drawer.topic.wake();
  }
}

std::optional<Object> Shelves::store(const std::string& ns, const std::string& name,
                                     const Object* object) {
  Shelf& shelf = m_shelves[ns];
  Place& place = shelf.places[name];
  const std::optional<Object> old = place.object;
  if (object == nullptr ? !old
                        : old && old->uid() == object->uid() &&
                              old->meta().resource_version == object->meta().resource_version) {
    return std::nullopt;
  }
  const Object changed = object != nullptr ? *object : *old;
  for (const auto& [facet, readers] : m_facets) {
    if (!old || object == nullptr || readers.differs(*old, changed)) {
      readers.of_any.wake();
      if (const auto one = readers.of_one.find({ns, name}); one != readers.of_one.end()) {
        one->second.wake();
      }
    }
  }
  if (!old || object == nullptr) {
    shelf.sorted.clear();
  }
  place.object = changed;
  for (auto& [index, filing] : m_filings) {
    const auto before = old ? filing.keys(*old) : std::vector<std::string>();
    const auto after = object != nullptr ? filing.keys(changed) : std::vector<std::string>();
    if (before != after) {
      file(filing, place, before, false);
    }
    file(filing, place, after, true);
  }
  if (object == nullptr) {
    place.object.reset();
  }
  place.topic.wake();
  shelf.topic.wake();
  m_all.wake();
  return changed;
}

void Shelves::each_topic(const std::function<void(const Topic&)>& action) const {
  action(m_all);
  for (const auto& [name, readers] : m_facets) {
    action(readers.of_any);
    for (const auto& [object, topic] : readers.of_one) {
      action(topic);
    }
  }
  for (const auto& [name, filing] : m_filings) {
    for (const auto& [key, drawer] : filing.drawers) {
      action(drawer.topic);
    }
  }
  for (const auto& [ns, shelf] : m_shelves) {
    action(shelf.topic);
    for (const auto& [name, place] : shelf.places) {
      action(place.topic);
    }
  }
}

void Shelves::wake_all() {
  // Waking in name order is faster: objects with similar names are usually close in memory and
  // share JSON values.
  for (auto& [ns, shelf] : m_shelves) {
    for (const Place* place : in_order(shelf)) {
      place->topic.wake();
    }
  }
  each_topic([](const Topic& topic) { topic.wake(); });
}

bool Shelves::tidy() {
  const auto is_bare = [](const auto& entry) {
    return entry.second.places.empty() && !entry.second.topic.has_readers();
  };
  for (auto& [ns, shelf] : m_shelves) {
    std::erase_if(shelf.places, [](const auto& entry) {
      return !entry.second.object && !entry.second.topic.has_readers();
    });
  }
  std::erase_if(m_shelves, is_bare);
  for (auto& [name, filing] : m_filings) {
    std::erase_if(filing.drawers, is_bare);
  }
  for (auto& [name, readers] : m_facets) {
    std::erase_if(readers.of_one, [](const auto& entry) { return !entry.second.has_readers(); });
  }
  bool is_read = false;
  each_topic([&](const Topic& topic) { is_read = is_read || topic.has_readers(); });
  return is_read;
}

}  // namespace core

#include "core/engine/cache/indexer.hpp"

#include <algorithm>
#include <tuple>

namespace core {

const Object* Indexer::peek(const std::string& ns, const std::string& name) const {
  const auto ns_store = m_namespaces.find(ns);
  if (ns_store == m_namespaces.end()) {
    return nullptr;
  }
  const auto entry = ns_store->second.entries.find(name);
  return entry != ns_store->second.entries.end() && entry->second.object ? &*entry->second.object
                                                                         : nullptr;
}

Indexer::Read<const Object*> Indexer::find(const ObjectRef& ref) {
  Entry& entry = m_namespaces[ref.ns].entries[ref.name];
  return {entry.object ? &*entry.object : nullptr, entry.topic};
}

Indexer::Read<const Object*> Indexer::find(const ObjectRef& ref, const Predicate& predicate) {
  return {peek(ref.ns, ref.name), predicate_topics(predicate).by_object[{ref.ns, ref.name}]};
}

bool Indexer::is_before(const Entry* a, const Entry* b) {
  return std::tie(a->object->ns(), a->object->name()) <
         std::tie(b->object->ns(), b->object->name());
}

const std::vector<const Indexer::Entry*>& Indexer::in_order(NamespaceStore& ns_store) {
  if (ns_store.sorted.empty()) {
    for (const auto& [name, entry] : ns_store.entries) {
      if (entry.object) {
        ns_store.sorted.push_back(&entry);
      }
    }
    std::sort(ns_store.sorted.begin(), ns_store.sorted.end(), is_before);
  }
  return ns_store.sorted;
}

void Indexer::add_objects(NamespaceStore& ns_store, Objects& objects) {
  for (const Entry* entry : in_order(ns_store)) {
    objects.push_back(*entry->object);
  }
}

Indexer::Read<Objects> Indexer::list(const std::string& ns) {
  Objects objects;
  if (!ns.empty()) {
    NamespaceStore& ns_store = m_namespaces[ns];
    add_objects(ns_store, objects);
    return {std::move(objects), ns_store.topic};
  }
  std::map<std::string_view, NamespaceStore*> by_name;
  for (auto& [name, ns_store] : m_namespaces) {
    by_name.emplace(name, &ns_store);
  }
  for (const auto& [name, ns_store] : by_name) {
    add_objects(*ns_store, objects);
  }
  return {std::move(objects), m_all};
}

Indexer::Read<Objects> Indexer::lookup(const Index& index, const std::string& key) {
  const auto [item, is_new] = m_indexes.try_emplace(index.name);
  IndexData& index_data = item->second;
  if (is_new) {
    index_data.keys = index.keys;
    // The list is sorted, so each object is appended at the end of its bucket.
    for (const Object& object : list("").value) {
      update_index(index_data, m_namespaces[object.ns()].entries[object.name()], index.keys(object),
                   true);
    }
  }
  check_invariant(index_data.keys == index.keys, "two indexes have the same name");
  IndexBucket& bucket = index_data.buckets[key];
  Read<Objects> read{{}, bucket.topic};
  read.value.reserve(bucket.entries.size());
  for (const Entry* entry : bucket.entries) {
    check_invariant(entry->object.has_value(), "an index holds an object that was removed");
    read.value.push_back(*entry->object);
  }
  return read;
}

Indexer::PredicateTopics& Indexer::predicate_topics(const Predicate& predicate) {
  const auto [item, is_new] = m_predicates.try_emplace(predicate.name);
  PredicateTopics& topics = item->second;
  check_invariant(is_new || topics.differs == predicate.differs,
                  "two predicates have the same name");
  topics.differs = predicate.differs;
  return topics;
}

Topic& Indexer::topic_of(const Predicate& predicate) {
  return predicate_topics(predicate).any_object;
}

void Indexer::update_index(IndexData& index_data, const Entry& entry,
                           const std::vector<std::string>& keys, bool add) {
  for (const std::string& key : keys) {
    IndexBucket& bucket = index_data.buckets[key];
    auto& entries = bucket.entries;
    const auto found = std::lower_bound(entries.begin(), entries.end(), &entry, is_before);
    const bool is_indexed = found != entries.end() && *found == &entry;
    if (add && !is_indexed) {
      entries.insert(found, &entry);
    } else if (!add && is_indexed) {
      entries.erase(found);
    }
    bucket.topic.wake();
  }
}

std::optional<Object> Indexer::store(const std::string& ns, const std::string& name,
                                     const Object* object) {
  NamespaceStore& ns_store = m_namespaces[ns];
  Entry& entry = ns_store.entries[name];
  const std::optional<Object> old = entry.object;
  const bool is_update = old && object != nullptr;
  const bool is_same_version = is_update && old->uid() == object->uid() &&
                               old->meta().resource_version == object->meta().resource_version;
  const bool stays_absent = !old && object == nullptr;
  if (is_same_version || stays_absent) {
    return std::nullopt;
  }
  const Object changed = object != nullptr ? *object : *old;
  for (const auto& [predicate, topics] : m_predicates) {
    if (!is_update || topics.differs(*old, changed)) {
      topics.any_object.wake();
      if (const auto one = topics.by_object.find({ns, name}); one != topics.by_object.end()) {
        one->second.wake();
      }
    }
  }
  if (!is_update) {
    ns_store.sorted.clear();
  }
  entry.object = changed;
  for (auto& [index, index_data] : m_indexes) {
    const auto before = old ? index_data.keys(*old) : std::vector<std::string>();
    const auto after = object != nullptr ? index_data.keys(changed) : std::vector<std::string>();
    if (before != after) {
      update_index(index_data, entry, before, false);
    }
    update_index(index_data, entry, after, true);
  }
  if (object == nullptr) {
    entry.object.reset();
  }
  entry.topic.wake();
  ns_store.topic.wake();
  m_all.wake();
  return changed;
}

void Indexer::each_topic(const std::function<void(const Topic&)>& action) const {
  action(m_all);
  for (const auto& [name, topics] : m_predicates) {
    action(topics.any_object);
    for (const auto& [object, topic] : topics.by_object) {
      action(topic);
    }
  }
  for (const auto& [name, index_data] : m_indexes) {
    for (const auto& [key, bucket] : index_data.buckets) {
      action(bucket.topic);
    }
  }
  for (const auto& [ns, ns_store] : m_namespaces) {
    action(ns_store.topic);
    for (const auto& [name, entry] : ns_store.entries) {
      action(entry.topic);
    }
  }
}

void Indexer::wake_all() {
  // Waking in name order is faster: objects with similar names are usually close in memory and
  // share JSON values.
  for (auto& [ns, ns_store] : m_namespaces) {
    for (const Entry* entry : in_order(ns_store)) {
      entry->topic.wake();
    }
  }
  each_topic([](const Topic& topic) { topic.wake(); });
}

bool Indexer::drop_unused() {
  const auto is_unused = [](const auto& item) {
    return item.second.entries.empty() && !item.second.topic.has_subscribers();
  };
  for (auto& [ns, ns_store] : m_namespaces) {
    std::erase_if(ns_store.entries, [](const auto& item) {
      return !item.second.object && !item.second.topic.has_subscribers();
    });
  }
  std::erase_if(m_namespaces, is_unused);
  for (auto& [name, index_data] : m_indexes) {
    std::erase_if(index_data.buckets, is_unused);
  }
  for (auto& [name, topics] : m_predicates) {
    std::erase_if(topics.by_object,
                  [](const auto& item) { return !item.second.has_subscribers(); });
  }
  bool is_read = false;
  each_topic([&](const Topic& topic) { is_read = is_read || topic.has_subscribers(); });
  return is_read;
}

}  // namespace core

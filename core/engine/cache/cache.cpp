#include "core/engine/cache/cache.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

namespace core {
namespace {

constexpr Duration k_sweep_interval = 30s;

}  // namespace

Cache::Cache(kubeio::Loop& loop, kubeio::Connector connector)
    : m_loop(loop), m_connector(std::move(connector)) {
  sweep();
}

void Cache::connect(const Site& site, const Connection& connection) {
  Server& known = m_servers[site];
  if (known.connection == connection) {
    return;
  }
  known.connection = connection;
  // The old client must outlive the requests that the sources are about to cancel.
  const auto old = std::exchange(known.api, nullptr);
  restart_sources(site);
}

void Cache::on_restore(const Site& site) {
  if (Server& known = server(site); !known.restart) {
    known.restart = m_loop.after(0s, [this, site] { restart_sources(site); });
  }
}

void Cache::restart_sources(const Site& site) {
  Server& known = server(site);
  const auto restart = [&](auto& sources) {
    for (auto& [key, source] : sources) {
      source->start(*api(site));
      source->wake_all();
    }
  };
  restart(known.feeds);
  restart(known.readings);
  known.restart = nullptr;
}

Cache::Server& Cache::server(const Site& site) {
  auto*& recent = m_recent[site == k_hub ? 0 : 1];
  if (recent == nullptr || recent->first != site) {
    const auto found = m_servers.find(site);
    if (found == m_servers.end()) {
      throw std::out_of_range("there is no connection to " + site.cluster);
    }
    recent = &*found;
  }
  return recent->second;
}

const std::shared_ptr<kubeio::Api>& Cache::api(const Site& site) {
  Server& known = server(site);
  if (!known.api) {
    known.api = m_connector(known.connection);
  }
  return known.api;
}

Feed& Cache::feed(const Site& site, const FeedKey& key) {
  if (Feed* open = open_feed(site, key)) {
    return *open;
  }
  auto made =
      std::make_unique<Feed>(m_loop, key.query(), key.watched, [this, site] { on_restore(site); });
  Feed& feed = *made;
  server(site).feeds.emplace(FeedKey(feed.filter().query(), key.watched), std::move(made));
  feed.start(*api(site));
  return feed;
}

Feed* Cache::open_feed(const Site& site, const FeedKey& key) {
  const auto& feeds = server(site).feeds;
  const auto found = feeds.find(key);
  return found == feeds.end() ? nullptr : found->second.get();
}

Derived& Cache::derived(View::Recipe recipe, const std::string& argument) {
  for (auto& [known, results] : m_derived) {
    if (known == recipe) {
      return results[argument];
    }
  }
  auto& [known, results] = m_derived.emplace_back();
  known = recipe;
  return results[argument];
}

void Cache::each_covering(const Site& site, const ObjectRef& ref,
                          const std::function<void(Feed&)>& action) {
  const auto& feeds = server(site).feeds;
  for (const FeedKey& scope : std::set<FeedKey>{{ref.type, "", "", false},
                                                {ref.type, ref.ns, "", false},
                                                {ref.type, ref.ns, ref.name, false}}) {
    for (auto entry = feeds.lower_bound(scope);
         entry != feeds.end() && entry->first.has_scope_of(scope); ++entry) {
      action(*entry->second);
    }
  }
}

void Cache::enter(const Site& site, const ObjectRef& ref, const Object& object) {
  each_covering(site, ref, [&](Feed& feed) { feed.enter(object); });
}

void Cache::enter_gone(const Site& site, const ObjectRef& ref, const std::string& uid) {
  each_covering(site, ref, [&](Feed& feed) { feed.enter_gone(ref, uid); });
}

void Cache::enter_empty(const Site& site, const std::string& ns) {
  for (const auto& [key, feed] : server(site).feeds) {
    const Query& query = feed->filter().query();
    const Object* old =
        query.ns == ns && !feed->is_watched() ? feed->peek(ns, query.name) : nullptr;
    if (old != nullptr) {
      feed->enter_gone(old->ref(query.type), std::string(old->uid()));
    }
  }
}

std::vector<std::string> Cache::known_uids(const Site& site, const ObjectRef& ref) {
  std::vector<std::string> uids;
  each_covering(site, ref, [&](const Feed& feed) {
    if (const Object* object = feed.peek(ref.ns, ref.name)) {
      uids.push_back(object->uid());
    }
  });
  return uids;
}

std::function<void(const Object&)> Cache::restore_check(const Site& site, const ObjectRef& ref) {
  std::vector<Feed::Knowledge> known;
  each_covering(site, ref,
                [&](const Feed& feed) { known.push_back(feed.knowledge_of(ref.ns, ref.name)); });
  return [this, site, known = std::move(known)](const Object& shown) {
    if (std::any_of(known.begin(), known.end(),
                    [&](const Feed::Knowledge& one) { return one.is_contradicted_by(shown); })) {
      on_restore(site);
    }
  };
}

void Cache::wake_all() {
  for (const auto& [site, known] : m_servers) {
    for (const auto& [key, feed] : known.feeds) {
      feed->wake_all();
    }
  }
}

void Cache::forget_unwatched() {
  for (auto& [site, known] : m_servers) {
    std::erase_if(known.feeds, [](const auto& entry) {
      if (entry.second->is_watched()) {
        return false;
      }
      entry.second->wake_all();
      return true;
    });
  }
}

void Cache::sweep() {
  for (auto& [recipe, results] : m_derived) {
    std::erase_if(results, [](const auto& entry) { return !entry.second.topic.has_readers(); });
  }
  m_workers.sweep();
  const auto unused = [](const auto& entry) { return entry.second->sweep(); };
  for (auto& [site, known] : m_servers) {
    std::erase_if(known.feeds, unused);
    std::erase_if(known.readings, unused);
    if (known.feeds.empty() && known.readings.empty()) {
      known.api.reset();
    }
  }
  m_sweep = m_loop.after(k_sweep_interval, [this] { sweep(); });
}

}  // namespace core

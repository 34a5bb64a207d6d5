#include "core/engine/cache/view.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/engine/cache/cache.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr Duration k_rediscovery = 3s;

Unknown unanswered(Reader& reader, const Site& site, const std::string& what) {
  reader.unanswered.push_back({.kind = ErrorKind::unfinished,
                               .cluster = site.cluster,
                               .cause = "no answer yet to a request for " + what,
                               .next = "check that its API server is up and can be reached",
                               .reason = kubeio::k_unreachable});
  return {reader.unanswered.back(), true};
}

Unknown failed(const Site& site, Error error) {
  error.cluster = site.cluster;
  return {std::move(error)};
}

Unknown why_unknown(Reader& reader, const Site& site, const Feed& feed) {
  return feed.error() ? failed(site, *feed.error())
                      : unanswered(reader, site, feed.filter().query().type.plural);
}

/// Chooses the informer for a query. A running watch that covers the query is reused, and otherwise
/// a new informer is started.
Feed& feed_for(Cache& cache, const Site& site, FeedKey key, Keep keep) {
  key.watched = true;
  FeedKey wide = key;
  wide.ns = wide.name = {};
  if (keep == Keep::kind) {
    return cache.feed(site, wide);
  }
  FeedKey in_namespace = wide;
  in_namespace.ns = key.ns;
  for (const FeedKey* candidate : {&wide, &in_namespace, &key}) {
    Feed* feed = cache.open_feed(site, *candidate);
    // The wider watch may be forbidden where the narrow one is not.
    if (feed != nullptr && !(feed->error() && kubeio::is_denied(*feed->error()))) {
      return *feed;
    }
  }
  key.watched = wide.watched = keep != Keep::once;
  Feed* listed = keep == Keep::once && key.metadata_only ? cache.open_feed(site, wide) : nullptr;
  return listed != nullptr ? *listed : cache.feed(site, key);
}

Feed& feed_for(Cache& cache, const Site& site, const ObjectRef& ref, Keep keep) {
  return feed_for(cache, site, FeedKey(ref.type, ref.ns, ref.name, true), keep);
}

}  // namespace

Time View::now() const {
  return m_cache.loop().now();
}

Time View::server_time(const Site& site) const {
  return m_cache.api(site)->server_time();
}

Time View::since(const std::string& fact) {
  return m_reader.state(fact, now());
}

Observed<Object> View::get(const Site& site, const ObjectRef& ref, Keep keep) {
  if (ref.name.empty() || (ref.type.namespaced && ref.ns.empty())) {
    return failed(site, {.object = describe(ref), .cause = "its name or namespace is empty"});
  }
  Feed& feed = feed_for(m_cache, site, ref, keep);
  const Object* object = feed.find(m_reader, ref);
  if (!feed.is_known()) {
    return why_unknown(m_reader, site, feed);
  }
  return object != nullptr ? Observed<Object>(*object) : Absent();
}

Observed<Object> View::get(const Site& site, const ObjectRef& ref, const Facet& facet) {
  Feed& feed = feed_for(m_cache, site, ref, Keep::current);
  const Object* object = feed.find(m_reader, ref, facet);
  if (!feed.is_known()) {
    return why_unknown(m_reader, site, feed);
  }
  return object != nullptr ? Observed<Object>(*object) : Absent();
}

Observed<Object> View::get_within(const Site& site, const ObjectRef& ref, Duration patience) {
  auto seen = get(site, ref, Keep::once);
  if (!seen.is_pending()) {
    return seen;
  }
  const Time limit = feed_for(m_cache, site, ref, Keep::once).started() + patience;
  if (now() < limit) {
    m_reader.impatient_at = std::min(m_reader.impatient_at.value_or(limit), limit);
    return seen;
  }
  m_reader.unanswered.pop_back();
  return failed(
      site, {.cause = "its API server gave no answer within " + kubeio::format_duration(patience),
             .reason = kubeio::k_unreachable});
}

Observed<Objects> View::list(const Site& site, const Query& query, Keep keep) {
  Feed& feed = feed_for(m_cache, site, FeedKey(query, true), keep);
  Objects objects =
      keep == Keep::sampled ? feed.sample(m_reader, query.ns) : feed.list(m_reader, query.ns);
  if (!feed.is_known()) {
    return why_unknown(m_reader, site, feed);
  }
  if (!query.name.empty()) {
    std::erase_if(objects, [&](const Object& object) { return object.name() != query.name; });
  }
  return objects;
}

Observed<Objects> View::list(const Site& site, const Query& query, const Facet& facet) {
  Feed& feed = m_cache.feed(site, {query, true});
  Objects objects = feed.list(m_reader, facet);
  if (!feed.is_known()) {
    return why_unknown(m_reader, site, feed);
  }
  return objects;
}

Observed<std::shared_ptr<const void>> View::digest(const Site& site, const Query& query,
                                                   const Facet& facet, Digest make) {
  Feed& feed = m_cache.feed(site, {query, true});
  auto digest = feed.digest(m_reader, facet, make);
  if (!feed.is_known()) {
    return why_unknown(m_reader, site, feed);
  }
  return digest;
}

Observed<Objects> View::lookup(const Site& site, const Query& query, const Index& index,
                               const std::string& key) {
  Feed& feed = m_cache.feed(site, {query, true});
  Objects objects = feed.lookup(m_reader, index, key);
  if (!feed.is_known()) {
    return why_unknown(m_reader, site, feed);
  }
  return objects;
}

Observed<Probe> View::probe(const Site& site, const std::string& path,
                            std::optional<Duration> every) {
  auto& reading = m_cache.reading<std::string>(
      site, path, [path](kubeio::Api& api, auto reply) { return api.fetch(path, reply); });
  reading.read(m_reader, every);
  if (!reading.answer) {
    return unanswered(m_reader, site, path);
  }
  Probe probe{*reading.answer, reading.answered_at, reading.since};
  if (!probe.body) {
    probe.body.error().cluster = site.cluster;
  }
  return probe;
}

Observed<const kubeio::Discovery*> View::discovery(const Site& site,
                                                   std::optional<Duration> every) {
  auto& reading = m_cache.reading<kubeio::Discovery>(
      site, "discovery", [](kubeio::Api& api, auto reply) { return api.discover(reply); });
  reading.read(m_reader, every);
  reading.retry();
  if (!reading.answer) {
    return unanswered(m_reader, site, "its list of APIs");
  }
  if (!*reading.answer) {
    return failed(site, reading.answer->error());
  }
  return &**reading.answer;
}

Observed<ResourceType> View::type_of(const Site& site, const std::string& api_version,
                                     const std::string& kind) {
  const auto apis = discovery(site);
  if (apis.is_unknown()) {
    return apis.unknown();
  }
  for (const auto& resource : (*apis)->resources) {
    if (resource.type.kind == kind && resource.type.api_version == api_version) {
      return resource.type;
    }
  }
  static_cast<void>(discovery(site, k_rediscovery));
  // Every API server has some APIs, so an empty discovery does not prove that the kind is absent.
  if ((*apis)->resources.empty() || kubeio::contains((*apis)->failed, api_version)) {
    return failed(site, {.cause = fmt::format("API discovery failed for {}", api_version)});
  }
  return Absent();
}

Observed<bool> View::allowed(const Site& site, const kubeio::Access& access) {
  const auto key =
      fmt::format("may {} {} {} {} {}", access.who.user, access.verb, resource_key(access.ref.type),
                  object_key(access.ref.ns, access.ref.name), access.subresource);
  auto& reading = m_cache.reading<bool>(
      site, key, [access](kubeio::Api& api, auto reply) { return api.review(access, reply); });
  reading.read(m_reader, std::nullopt);
  reading.retry();
  if (!reading.answer) {
    return unanswered(m_reader, site, "an access review");
  }
  if (!*reading.answer) {
    return failed(site, reading.answer->error());
  }
  return **reading.answer;
}

std::shared_ptr<const void> View::derive(Recipe recipe, const std::string& argument) {
  Derived& derived = m_cache.derived(recipe, argument);
  m_reader.subscribe(derived.topic);
  if (!derived.value) {
    derived.begin_decision();
    View own(m_cache, derived);
    try {
      derived.value = recipe(own, argument);
    } catch (const std::exception&) {
      derived.is_stale = false;
      throw;
    }
    derived.is_stale = false;
    derived.end_decision();
  }
  m_reader.unanswered.insert(m_reader.unanswered.end(), derived.unanswered.begin(),
                             derived.unanswered.end());
  return derived.value;
}

Result<Json> View::call_in_worker(WorkerCall call) {
  const std::string name = call.name;
  const Result<Json>* result = m_cache.workers().result(m_reader, std::move(call));
  if (result == nullptr) {
    m_reader.unanswered.push_back(CallPending(name).wait);
    throw CallPending(name);
  }
  return *result;
}

bool View::has_unanswered() const {
  return !m_reader.unanswered.empty();
}

std::optional<Answer> View::answer(const Site& site, const ObjectRef& ref) {
  return m_reader.recall(site, ref);
}

Streak View::streak() const {
  return m_reader.streak;
}

void View::connect(const Site& site, const Connection& connection) {
  m_cache.connect(site, connection);
}

}  // namespace core

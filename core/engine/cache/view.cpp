#include "core/engine/cache/view.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/engine/cache/cache.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr Duration k_rediscovery = 3s;

Unknown pending_read(Subscriber& subscriber, const Endpoint& endpoint, const std::string& what) {
  subscriber.pending_reads.push_back({.kind = ErrorKind::unfinished,
                                      .cluster = endpoint.cluster,
                                      .cause = "no answer yet to a request for " + what,
                                      .next = "check that its API server is up and can be reached",
                                      .reason = kubeio::k_unreachable});
  return {subscriber.pending_reads.back(), true};
}

Unknown failed(const Endpoint& endpoint, Error error) {
  error.cluster = endpoint.cluster;
  return {std::move(error)};
}

/// Returns `read`, unless the informer that it came from has failed or has not synced yet.
template <class T>
Observed<T> if_synced(Subscriber& subscriber, const Endpoint& endpoint, const Informer& informer,
                      Observed<T> read) {
  if (informer.is_known()) {
    return read;
  }
  return informer.error()
             ? failed(endpoint, *informer.error())
             : pending_read(subscriber, endpoint, informer.filter().query().type.plural);
}

Observed<Object> present_or_absent(const Object* object) {
  return object != nullptr ? Observed<Object>(*object) : Absent();
}

/// The last response to a polled request. A failed request is retried.
template <class T>
Observed<const T*> response_of(Subscriber& subscriber, const Endpoint& endpoint, Polled<T>& polled,
                               const char* what) {
  polled.retry();
  if (!polled.response) {
    return pending_read(subscriber, endpoint, what);
  }
  if (!*polled.response) {
    return failed(endpoint, polled.response->error());
  }
  return &**polled.response;
}

/// Chooses the informer for a query. A running watch that covers the query is reused, and otherwise
/// a new informer is started.
Informer& informer_for(Cache& cache, const Endpoint& endpoint, InformerKey key,
                       ReadMode read_mode) {
  key.watched = true;
  InformerKey wide = key;
  wide.ns = wide.name = {};
  if (read_mode == ReadMode::watch_all) {
    return cache.informer(endpoint, wide);
  }
  InformerKey in_namespace = wide;
  in_namespace.ns = key.ns;
  for (const InformerKey* candidate : {&wide, &in_namespace, &key}) {
    Informer* informer = cache.find_informer(endpoint, *candidate);
    // The wider watch may be forbidden where the narrow one is not.
    if (informer != nullptr && !(informer->error() && kubeio::is_denied(*informer->error()))) {
      return *informer;
    }
  }
  key.watched = wide.watched = read_mode != ReadMode::once;
  Informer* listed = read_mode == ReadMode::once && key.metadata_only
                         ? cache.find_informer(endpoint, wide)
                         : nullptr;
  return listed != nullptr ? *listed : cache.informer(endpoint, key);
}

Informer& informer_for(Cache& cache, const Endpoint& endpoint, const ObjectRef& ref,
                       ReadMode read_mode) {
  return informer_for(cache, endpoint, InformerKey(ref.type, ref.ns, ref.name, true), read_mode);
}

}  // namespace

Time View::now() const {
  return m_cache.loop().now();
}

Time View::server_time(const Endpoint& endpoint) const {
  return m_cache.api(endpoint)->server_time();
}

Time View::since(const std::string& fact) {
  return m_subscriber.true_since(fact, now());
}

Observed<Object> View::get(const Endpoint& endpoint, const ObjectRef& ref, ReadMode read_mode) {
  if (ref.name.empty() || (ref.type.namespaced && ref.ns.empty())) {
    return failed(endpoint, {.object = describe(ref), .cause = "its name or namespace is empty"});
  }
  Informer& informer = informer_for(m_cache, endpoint, ref, read_mode);
  const Object* object = informer.subscribed(m_subscriber, informer.indexer().find(ref));
  return if_synced(m_subscriber, endpoint, informer, present_or_absent(object));
}

Observed<Object> View::get(const Endpoint& endpoint, const ObjectRef& ref,
                           const Predicate& predicate) {
  Informer& informer = informer_for(m_cache, endpoint, ref, ReadMode::watch);
  const Object* object = informer.subscribed(m_subscriber, informer.indexer().find(ref, predicate));
  return if_synced(m_subscriber, endpoint, informer, present_or_absent(object));
}

Observed<Object> View::get_within(const Endpoint& endpoint, const ObjectRef& ref,
                                  Duration timeout) {
  auto seen = get(endpoint, ref, ReadMode::once);
  if (!seen.is_pending()) {
    return seen;
  }
  const Time limit = informer_for(m_cache, endpoint, ref, ReadMode::once).started() + timeout;
  if (now() < limit) {
    m_subscriber.read_deadline = std::min(m_subscriber.read_deadline.value_or(limit), limit);
    return seen;
  }
  m_subscriber.pending_reads.pop_back();
  return failed(endpoint, {.cause = "its API server gave no answer within " +
                                    kubeio::format_duration(timeout),
                           .reason = kubeio::k_unreachable});
}

Observed<Objects> View::list(const Endpoint& endpoint, const Query& query, ReadMode read_mode) {
  Informer& informer = informer_for(m_cache, endpoint, InformerKey(query, true), read_mode);
  Objects objects = read_mode == ReadMode::sampled
                        ? informer.sample(m_subscriber, query.ns)
                        : informer.subscribed(m_subscriber, informer.indexer().list(query.ns));
  if (!query.name.empty()) {
    std::erase_if(objects, [&](const Object& object) { return object.name() != query.name; });
  }
  return if_synced<Objects>(m_subscriber, endpoint, informer, std::move(objects));
}

Observed<Objects> View::list(const Endpoint& endpoint, const Query& query,
                             const Predicate& predicate) {
  Informer& informer = m_cache.informer(endpoint, {query, true});
  return if_synced<Objects>(m_subscriber, endpoint, informer,
                            informer.list(m_subscriber, predicate));
}

Observed<std::shared_ptr<const void>> View::digest(const Endpoint& endpoint, const Query& query,
                                                   const Predicate& predicate, Digest make) {
  Informer& informer = m_cache.informer(endpoint, {query, true});
  return if_synced(m_subscriber, endpoint, informer,
                   Observed(informer.digest(m_subscriber, predicate, make)));
}

Observed<Objects> View::lookup(const Endpoint& endpoint, const Query& query, const Index& index,
                               const std::string& key) {
  Informer& informer = m_cache.informer(endpoint, {query, true});
  Objects objects = informer.subscribed(m_subscriber, informer.indexer().lookup(index, key));
  return if_synced<Objects>(m_subscriber, endpoint, informer, std::move(objects));
}

Observed<Probe> View::probe(const Endpoint& endpoint, const std::string& path,
                            std::optional<Duration> every) {
  auto& polled = m_cache.polled<std::string>(
      endpoint, path, [path](kubeio::Api& api, auto reply) { return api.fetch(path, reply); });
  polled.read(m_subscriber, every);
  if (!polled.response) {
    return pending_read(m_subscriber, endpoint, path);
  }
  Probe probe{*polled.response, polled.received_at, polled.since};
  if (!probe.body) {
    probe.body.error().cluster = endpoint.cluster;
  }
  return probe;
}

Observed<const kubeio::Discovery*> View::discovery(const Endpoint& endpoint,
                                                   std::optional<Duration> every) {
  auto& polled = m_cache.polled<kubeio::Discovery>(
      endpoint, "discovery", [](kubeio::Api& api, auto reply) { return api.discover(reply); });
  polled.read(m_subscriber, every);
  return response_of(m_subscriber, endpoint, polled, "its list of APIs");
}

Observed<ResourceType> View::type_of(const Endpoint& endpoint, const std::string& api_version,
                                     const std::string& kind) {
  const auto apis = discovery(endpoint);
  if (apis.is_unknown()) {
    return apis.unknown();
  }
  for (const auto& resource : (*apis)->resources) {
    if (resource.type.kind == kind && resource.type.api_version == api_version) {
      return resource.type;
    }
  }
  static_cast<void>(discovery(endpoint, k_rediscovery));
  // Every API server has some APIs, so an empty discovery does not prove that the kind is absent.
  if ((*apis)->resources.empty() || kubeio::contains((*apis)->failed, api_version)) {
    return failed(endpoint, {.cause = fmt::format("API discovery failed for {}", api_version)});
  }
  return Absent();
}

Observed<bool> View::allowed(const Endpoint& endpoint, const kubeio::Access& access) {
  const auto key =
      fmt::format("may {} {} {} {} {}", access.who.user, access.verb, resource_key(access.ref.type),
                  object_key(access.ref.ns, access.ref.name), access.subresource);
  auto& polled = m_cache.polled<bool>(
      endpoint, key, [access](kubeio::Api& api, auto reply) { return api.review(access, reply); });
  polled.read(m_subscriber, std::nullopt);
  const auto review = response_of(m_subscriber, endpoint, polled, "an access review");
  return review.is_present() ? Observed<bool>(**review) : review.unknown();
}

std::shared_ptr<const void> View::derive(MemoFunc compute, const std::string& argument) {
  Memo& derived = m_cache.derived(compute, argument);
  m_subscriber.subscribe(derived.topic);
  if (!derived.value) {
    derived.begin_reconcile();
    View own(m_cache, derived);
    try {
      derived.value = compute(own, argument);
    } catch (const std::exception&) {
      derived.is_stale = false;
      throw;
    }
    derived.is_stale = false;
    derived.end_reconcile();
  }
  m_subscriber.pending_reads.insert(m_subscriber.pending_reads.end(), derived.pending_reads.begin(),
                                    derived.pending_reads.end());
  return derived.value;
}

Result<Json> View::call_in_worker(WorkerCall call) {
  const std::string name = call.name;
  const Result<Json>* result = m_cache.workers().result(m_subscriber, std::move(call));
  if (result == nullptr) {
    m_subscriber.pending_reads.push_back(CallPending(name).wait);
    throw CallPending(name);
  }
  return *result;
}

bool View::has_pending_reads() const {
  return !m_subscriber.pending_reads.empty();
}

bool View::has_unanswered_write(const Endpoint& endpoint, const ResourceType& type,
                                const std::string& ns, Time time) const {
  return m_cache.unanswered_writes().has_any(endpoint, {type, ns}, time);
}

std::optional<WriteResult> View::last_write_result(const Endpoint& endpoint, const ObjectRef& ref) {
  return m_subscriber.find_write_result(endpoint, ref);
}

WriteStreak View::streak() const {
  return m_subscriber.streak;
}

void View::connect(const Endpoint& endpoint, const Connection& connection) {
  m_cache.connect(endpoint, connection);
}

}  // namespace core

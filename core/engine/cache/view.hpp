#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/engine/plan/endpoint.hpp"
#include "core/engine/plan/observed.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

class Cache;
class Reader;
struct WorkerCall;

/// How a read is kept up to date. In every case it shows this process's own writes at once.
enum class Keep {
  once,     ///< Read one time, and again only if that failed.
  current,  ///< Watched. It shares a wider watch of the same type where one is open.
  kind,     ///< Watched, through one watch of every object of its type. For many reads of a type.
  sampled,  ///< For `list`: watched, but a change is no reason to decide again. For a busy type.
};

/// A way to find objects by something other than their name. Define each once, as a constant.
struct Index {
  const char* name;
  std::vector<std::string> (*keys)(const Object&);
};

/// The changes to an object that matter to some of its readers. Define each once, as a constant.
struct Facet {
  const char* name;
  bool (*differs)(const Object& before, const Object& after);
};

using Objects = std::vector<Object>;

/// Something that many decisions work out from all the objects of a query.
using Digest = std::shared_ptr<const void> (*)(const Objects&);

/// The answer to a repeated GET, such as a health probe.
struct Probe {
  Result<std::string> body;
  Time at;
  Time since;  ///< The first of the unbroken run of answers that succeeded, or failed, as this one.
};

/// All that a decision may look at. It answers from memory and never blocks: what has not been read
/// yet is unknown, and is asked for. It records what was looked at, so that the decision is made
/// again when any of it changes. Lists are in the order of namespace, then name.
class View {
 public:
  using Recipe = std::shared_ptr<const void> (*)(View&, const std::string&);

  View(Cache& cache, Reader& reader) : m_cache(cache), m_reader(reader) {}

  [[nodiscard]] Time now() const;
  /// Now by a server's clock, against which the times in its objects are judged.
  [[nodiscard]] Time server_time(const Site& site) const;
  /// Since when this task has stated the fact in every one of its decisions: now, if the last one
  /// did not. For thresholds and grace periods, which start afresh when the task has held still.
  [[nodiscard]] Time since(const std::string& fact);

  [[nodiscard]] Observed<Object> get(const Site& site, const ObjectRef& ref, Keep keep);
  /// As `get` kept current, for a decision that is made again only when the object comes, goes or
  /// changes in the facet.
  [[nodiscard]] Observed<Object> get(const Site& site, const ObjectRef& ref, const Facet& facet);
  /// As `get` read once, but no answer within `patience` is a failure.
  [[nodiscard]] Observed<Object> get_within(const Site& site, const ObjectRef& ref,
                                            Duration patience);
  /// Never absent.
  [[nodiscard]] Observed<Objects> list(const Site& site, const Query& query, Keep keep);
  /// All that a watched query holds now, for a decision that is made again only when an object
  /// comes, goes or changes in the facet. Never absent.
  [[nodiscard]] Observed<Objects> list(const Site& site, const Query& query, const Facet& facet);
  /// The digest of that same list, which is made again only after an object has changed.
  [[nodiscard]] Observed<std::shared_ptr<const void>> digest(const Site& site, const Query& query,
                                                             const Facet& facet, Digest make);
  /// The objects of a watched query that the index files under `key`. Never absent.
  [[nodiscard]] Observed<Objects> lookup(const Site& site, const Query& query, const Index& index,
                                         const std::string& key);

  /// Repeats the GET at this interval, or makes it once. Unknown only until the first answer.
  [[nodiscard]] Observed<Probe> probe(const Site& site, const std::string& path,
                                      std::optional<Duration> every = std::nullopt);
  /// The server's APIs, asked for again at this interval if one is given. Callers share one
  /// reading, at the shortest interval that any has asked for.
  [[nodiscard]] Observed<const kubeio::Discovery*> discovery(
      const Site& site, std::optional<Duration> every = std::nullopt);
  /// The type that serves a kind. Absent only if discovery of its group version was whole. While
  /// it is not found, discovery is repeated every few seconds, so that a new API is taken up.
  [[nodiscard]] Observed<ResourceType> type_of(const Site& site, const std::string& api_version,
                                               const std::string& kind);
  [[nodiscard]] Observed<bool> allowed(const Site& site, const kubeio::Access& access);

  /// What `make(view, argument)` gives, worked out once for all decisions, and again after a change
  /// to anything that it read. It may only read: time, `since` and `answer` are each task's own.
  template <auto make>
  [[nodiscard]] auto derived(const std::string& argument) {
    using Made = const decltype(make(*this, argument));
    const Recipe recipe = [](View& view, const std::string& given) -> std::shared_ptr<const void> {
      return std::make_shared<Made>(make(view, given));
    };
    return std::static_pointer_cast<Made>(derive(recipe, argument));
  }

  /// The result of the call, which runs in a worker process for at most a second of processor time.
  /// Throws `CallPending` until it is there.
  [[nodiscard]] Result<Json> call_in_worker(WorkerCall call);

  /// Whether any read of this decision so far is still waiting for its answer.
  [[nodiscard]] bool has_unanswered() const;
  /// What came of this task's last step on the object, for as long as every decision asks for it.
  [[nodiscard]] std::optional<Answer> answer(const Site& site, const ObjectRef& ref);
  /// That of the last step of this task that had one and succeeded.
  [[nodiscard]] Streak streak() const;

  /// Says how a site is reached. If that differs from before, its watches start afresh.
  void connect(const Site& site, const Connection& connection);

 private:
  [[nodiscard]] std::shared_ptr<const void> derive(Recipe recipe, const std::string& argument);

  Cache& m_cache;
  Reader& m_reader;
};

}  // namespace core

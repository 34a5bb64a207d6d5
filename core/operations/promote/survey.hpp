#pragma once

#include "core/api/cluster.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/cache/view.hpp"
#include "core/operations/promote/promotion.hpp"

// The state of one reconcile of `promote`'s preflight, which the checks in this folder share.
namespace core {

/// The type as `--exclude` takes it.
[[nodiscard]] inline std::string kind_argument(const ResourceType& type) {
  return type.group().empty() ? type.plural : type.plural + "." + type.group();
}

/// A read that is pending or has failed gives an empty result here, and unsettles `reads`. The
/// checks then go on, so that their reads are sent together. `refusals` and `promotion` mean
/// nothing unless `reads` is settled.
struct Survey {
  View& view;
  const PromoteRequest& request;
  Cluster cluster;
  const kubeio::Discovery& member_apis;
  Promotion promotion;
  Plan reads;
  std::vector<Error> refusals;

  template <class T>
  [[nodiscard]] std::optional<T> known(const Observed<T>& read) {
    if (read.is_unknown()) {
      reads.require(read.unknown());
    }
    return read.is_present() ? std::optional<T>(*read) : std::nullopt;
  }

  [[nodiscard]] std::optional<Object> get(const Endpoint& endpoint, const ObjectRef& ref) {
    return known(view.get(endpoint, ref, ReadMode::once));
  }

  [[nodiscard]] Objects list(const Endpoint& endpoint, const Query& query) {
    return known(view.list(endpoint, query, ReadMode::once)).value_or(Objects());
  }

  void refuse(const ObjectRef& ref, std::string cause, Hint next = {}) {
    if (!request.is_by_name() && ref.type != kinds::k_namespace) {
      next = "leave it out with --exclude " + kind_argument(ref.type) + "/" + ref.name +
             (next.empty() ? Hint() : ", or " + next);
    }
    refusals.push_back(
        {ErrorKind::refused, request.cluster, describe(ref), std::move(cause), std::move(next)});
  }

  void warn(const ObjectRef& ref, std::string reason, Hint next = {}) {
    promotion.warnings.push_back(
        {Note::Kind::warning, request.cluster, describe(ref), std::move(reason), std::move(next)});
  }
};

}  // namespace core

#pragma once

#include <string>
#include <vector>

#include "core/membership/ownership.hpp"

// Giving up what an attachment holds on one side, for a detach or for a failed attach.
namespace core {

/// How long a look at a member that fails is tried again, before what it concerns is kept.
inline constexpr Duration k_look_patience = 2s;

struct Holding {
  ObjectRef ref;
  /// If it is not empty, why the object stays although no list says that it serves another.
  std::string in_use;
};

struct Holdings {
  Site site;
  Attachment attachment;
  std::vector<Holding> items;

  /// Adds the object, unless it is there already. Says whether it did.
  bool add(const ObjectRef& ref, const std::string& in_use = "");
  /// The same, with only the items that pass the test.
  [[nodiscard]] Holdings only(const std::function<bool(const ObjectRef&)>& test) const;
};

[[nodiscard]] Fate fate_of(const Object& object, const Holding& holding,
                           const Attachment& attachment);

/// Deletes each object that serves nothing else, takes the attachment off the others, and notes
/// what is kept and why. A namespace goes last, and only if nothing else is in it. What `deferred`
/// names is counted as going, and left for the caller to delete.
[[nodiscard]] Plan give_up(View& view, const Holdings& holdings,
                           const std::vector<ObjectRef>& deferred = {});

/// An error for each namespace that `give_up` has to leave, since its contents cannot be listed.
[[nodiscard]] std::vector<Error> unchecked_namespaces(View& view, const Holdings& holdings);

/// Waits for those of the namespaces that are being deleted, but for no longer than Kubernetes' own
/// delay and a sweep take. Pods can take minutes to end, and nothing depends on that.
[[nodiscard]] Plan await_namespaces(View& view, const Site& site,
                                    const std::vector<std::string>& names);

/// The namespaces among the holdings.
[[nodiscard]] std::vector<std::string> namespaces_of(const Holdings& holdings);

}  // namespace core

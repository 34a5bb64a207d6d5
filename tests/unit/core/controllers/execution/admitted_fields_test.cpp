#include "core/controllers/execution/admitted_fields.hpp"

#include <doctest/doctest.h>

#include "tests/unit/core/world.hpp"

using namespace core;
using testing::object;

TEST_CASE("an update keeps fields that no manager owns, and drops musterctl's and kubectl's") {
  const Object live = object(R"(
metadata:
  managedFields:
  - manager: musterctl
    fieldsV1:
      f:spec:
        f:removed: {}
        f:selector: {}
        f:containers:
          'k:{"name":"app"}': {.: {}, f:name: {}, f:image: {}}
          'k:{"name":"old"}': {.: {}, f:name: {}}
  - manager: kubectl
    fieldsV1: {f:spec: {f:drift: {}}}
spec:
  class: standard
  removed: 1
  drift: 1
  selector: {a: x, b: x}
  containers: [{name: sidecar}, {name: app, image: one, limit: 2}, {name: old}])");
  const Json desired =
      object("spec: {selector: {a: x}, containers: [{name: app, image: two}]}").json();
  const Json kept = with_filled_in_fields(desired, live.json());
  CHECK(kubeio::to_text(kept) == kubeio::to_text(object(R"(
spec:
  class: standard
  selector: {a: x}
  containers: [{name: sidecar}, {name: app, image: two, limit: 2}])")
                                                     .json()));
  CHECK(has_all_fields_of(kept, desired));
  CHECK_FALSE(has_all_fields_of(desired, kept));

  const Json chosen = object("spec: {class: fast}").json();
  CHECK(with_filled_in_fields(chosen, live.json()) == chosen);

  Json cleared = live.json();
  cleared.erase("metadata");
  CHECK(with_filled_in_fields(desired, cleared) == desired);
}

TEST_CASE("an update keeps fields that a controller filled in, but not an earlier author's") {
  const Object live = object(R"(
metadata:
  managedFields:
  - manager: helm
    fieldsV1: {f:spec: {.: {}, f:fromChart: {}}}
  - manager: karmada-agent
    fieldsV1:
      f:empty: {}
      f:spec: {f:removed: {}}
      f:webhooks:
        'k:{"name":"one"}': {.: {}, f:name: {}, f:clientConfig: {.: {}, f:url: {}}}
  - manager: cainjector
    fieldsV1:
      f:webhooks:
        'k:{"name":"one"}': {f:clientConfig: {f:caBundle: {}}}
  - manager: operator
    fieldsV1: {f:data: {.: {}, f:key: {}}, f:empty: {f:late: {}}, f:spec: {f:contested: {}, f:shard: {}}}
data: {key: made}
empty: {late: 1}
spec: {fromChart: 1, removed: 1, contested: theirs, shard: 3}
webhooks: [{name: one, clientConfig: {url: old, caBundle: ca}}])");
  const Json desired = object(R"(
empty: {}
spec: {contested: ours}
webhooks: [{name: one, clientConfig: {url: new}}])")
                           .json();
  const Object wanted = object(R"(
data: {key: made}
empty: {late: 1}
spec: {contested: ours, shard: 3}
webhooks: [{name: one, clientConfig: {url: new, caBundle: ca}}])");
  CHECK(kubeio::to_text(with_filled_in_fields(desired, live.json())) ==
        kubeio::to_text(wanted.json()));
}

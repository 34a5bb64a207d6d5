#include "core/controllers/execution/admitted_fields.hpp"

#include <doctest/doctest.h>

#include "tests/unit/core/world.hpp"

using namespace core;
using testing::object;

TEST_CASE("an update keeps the fields that no manager owns, and no others") {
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
  const Json kept = with_unowned_fields(desired, live.json());
  CHECK(kubeio::to_text(kept) == kubeio::to_text(object(R"(
spec:
  class: standard
  selector: {a: x}
  containers: [{name: sidecar}, {name: app, image: two, limit: 2}])")
                                                     .json()));
  CHECK(has_all_fields_of(kept, desired));
  CHECK_FALSE(has_all_fields_of(desired, kept));

  const Json chosen = object("spec: {class: fast}").json();
  CHECK(with_unowned_fields(chosen, live.json()) == chosen);

  Json cleared = live.json();
  cleared.erase("metadata");
  CHECK(with_unowned_fields(desired, cleared) == desired);
}

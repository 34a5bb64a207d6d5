#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/time.hpp"
#include "kubeio/json/json.hpp"

// `Object`, an untyped Kubernetes object like apimachinery's `Unstructured`, and the types that
// identify objects and resources.
namespace kubeio {

struct ResourceType {
  std::string api_version;  ///< `v1`, `apps/v1`.
  std::string kind;
  std::string plural;
  bool namespaced = false;

  /// Empty for the core group.
  [[nodiscard]] std::string group() const;
  bool operator==(const ResourceType&) const = default;
};

struct ObjectRef {
  ResourceType type;
  std::string ns;
  std::string name;

  bool operator==(const ObjectRef&) const = default;
};

/// Names an object for messages: "Secret default/web", "Cluster edge-1".
[[nodiscard]] std::string describe(const ObjectRef& ref);

struct Owner {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
};

/// An object's `metadata`. The references are valid only as long as the `Object` exists.
struct Metadata {
  const std::string& ns;
  const std::string& name;
  const std::string& uid;
  const std::string& resource_version;
  std::int64_t generation = 0;
  Time created;
  std::optional<Time> deleted;
  const Json& labels;
  const Json& annotations;
  std::vector<std::string> finalizers;
  std::vector<Owner> owners;
};

/// An API object, or a patch for one. Immutable, and cheap to copy.
class Object {
 public:
  Object();
  explicit Object(Json json);

  [[nodiscard]] const Json& json() const { return m_data->json; }
  [[nodiscard]] const Metadata& meta() const { return m_data->meta; }

  [[nodiscard]] const std::string& name() const { return meta().name; }
  [[nodiscard]] const std::string& ns() const { return meta().ns; }
  [[nodiscard]] const std::string& uid() const { return meta().uid; }
  [[nodiscard]] bool is_terminating() const { return meta().deleted.has_value(); }
  [[nodiscard]] bool has_finalizer(std::string_view finalizer) const;
  /// Returns an empty string if the label is not set.
  [[nodiscard]] const std::string& label(std::string_view key) const;
  [[nodiscard]] const std::string& annotation(std::string_view key) const;
  [[nodiscard]] const std::string& text(std::string_view path) const {
    return text_at(json(), path);
  }
  /// Returns the names of the field managers in `metadata.managedFields`.
  [[nodiscard]] std::vector<std::string> managers() const;
  /// Returns a value of a Secret's `data`, decoded from base64. Empty if the key is not set.
  [[nodiscard]] std::string secret_data(const std::string& key) const;

  [[nodiscard]] ObjectRef ref(const ResourceType& type) const { return {type, ns(), name()}; }

 private:
  struct Data {
    explicit Data(Json body);
    Data(const Data&) = delete;
    Data& operator=(const Data&) = delete;

    Json json;
    Metadata meta;
  };

  std::shared_ptr<const Data> m_data;
};

}  // namespace kubeio

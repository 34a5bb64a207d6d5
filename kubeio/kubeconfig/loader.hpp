#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace kubeio {

/// Reads each kubeconfig once, however many contexts are taken from it.
class KubeconfigShelf {
 public:
  explicit KubeconfigShelf(StringMap environment) : m_environment(std::move(environment)) {}

  /// As `load_kubeconfig`.
  [[nodiscard]] Result<KubeContext> load(const KubeconfigSource& source);
  /// The names of its contexts, in order. To have none is an error.
  [[nodiscard]] Result<std::vector<std::string>> contexts(const std::string& file);

 private:
  struct Entry;
  [[nodiscard]] const Entry& entry_for(const std::string& file);

  StringMap m_environment;
  std::map<std::string, std::shared_ptr<const Entry>> m_entries;
};

}  // namespace kubeio

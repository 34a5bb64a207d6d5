#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kubeio/kubeconfig/kubeconfig.hpp"

// Loads many contexts from the same kubeconfig files, for commands that act on many clusters.
namespace kubeio {

/// Reads each kubeconfig only once, however many contexts are loaded from it.
class KubeconfigLoader {
 public:
  explicit KubeconfigLoader(StringMap environment) : m_environment(std::move(environment)) {}

  /// Behaves like `load_kubeconfig`.
  [[nodiscard]] Result<KubeContext> load(const KubeconfigSource& source);
  /// Returns the sorted names of the file's contexts. Fails if there are none.
  [[nodiscard]] Result<std::vector<std::string>> contexts(const std::string& file);

 private:
  struct Entry;
  [[nodiscard]] const Entry& entry_for(const std::string& file);

  StringMap m_environment;
  std::map<std::string, std::shared_ptr<const Entry>> m_entries;
};

}  // namespace kubeio

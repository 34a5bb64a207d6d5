#include "kubeio/json/json_patch.hpp"

#include "kubeio/json/library.hpp"

namespace kubeio {

Result<Json> apply_json_patch(const Json& document, const Json& operations) {
  nlohmann::json tree = to_library(document);
  for (std::size_t i = 0; i < operations.size(); ++i) {
    try {
      tree = tree.patch(nlohmann::json::array({to_library(operations[i])}));
    } catch (const nlohmann::json::exception& error) {
      const std::string what = error.what();  // It starts with the exception's ID, in brackets.
      return fail_usage("operation " + std::to_string(i + 1) +
                        " fails: " + what.substr(what.find("] ") + 2));
    }
  }
  return from_library(tree);
}

}  // namespace kubeio

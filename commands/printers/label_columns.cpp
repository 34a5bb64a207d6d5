#include "commands/printers/label_columns.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "kubeio/base/text.hpp"

namespace commands {

std::string column_heading(std::string name) {
  std::transform(name.begin(), name.end(), name.begin(),
                 [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return name;
}

std::string label_heading(const std::string& key) {
  return column_heading(key.substr(key.rfind('/') + 1));
}

std::string all_labels(const kubeio::Object& object) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : kubeio::map_at(object.json(), "metadata.labels")) {
    pairs.push_back(key + "=" + value);
  }
  return kubeio::join(pairs, ",");
}

}  // namespace commands

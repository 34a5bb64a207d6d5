#include "core/membership/agent_flags.hpp"

#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::vector<std::string> agent_flag_values(const Json& container, const std::string& flag) {
  auto words = kubeio::texts_at(container, "command");
  const auto args = kubeio::texts_at(container, "args");
  words.insert(words.end(), args.begin(), args.end());
  std::vector<std::string> values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == flag && i + 1 < words.size()) {
      values.push_back(words[i + 1]);
    } else if (words[i].starts_with(flag + "=")) {
      values.push_back(words[i].substr(flag.size() + 1));
    }
  }
  return values;
}

}  // namespace

std::optional<std::string> agent_flag(const Json& container, const std::string& flag) {
  const auto values = agent_flag_values(container, flag);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::optional<std::vector<std::string>> agent_list_flag(const Json& container,
                                                        const std::string& flag) {
  const auto values = agent_flag_values(container, flag);
  if (values.empty()) {
    return std::nullopt;
  }
  auto items = kubeio::split(kubeio::join(values, ","), ',');
  std::erase(items, "");
  return items;
}

void set_agent_flag(Json& container, const std::string& flag, const std::string& value) {
  const std::string prefix = flag + "=";
  bool is_set = false;
  bool is_old_value = false;
  for (const char* field : {"command", "args"}) {
    std::vector<std::string> words;
    for (const std::string& word : kubeio::texts_at(container, field)) {
      const bool is_flag = !is_old_value && (word == flag || word.starts_with(prefix));
      if (is_flag && !is_set) {
        words.push_back(prefix + value);
        is_set = true;
      } else if (!is_flag && !is_old_value) {
        words.push_back(word);
      }
      is_old_value = is_flag && word == flag;
    }
    if (container.contains(field)) {
      container[field] = words;
    }
  }
  if (!is_set) {
    container[container.contains("args") ? "args" : "command"].push_back(prefix + value);
  }
}

void remove_agent_flag(Json& container, const std::string& flag) {
  set_agent_flag(container, flag, "");
  for (const char* field : {"command", "args"}) {
    if (container.contains(field)) {
      container[field].erase_if([&](const Json& word) { return word == flag + "="; });
    }
  }
}

}  // namespace core

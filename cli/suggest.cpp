#include "cli/suggest.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"

namespace cli {
namespace {

/// Returns the edit distance: how many insertions, deletions, replacements and swaps of adjacent
/// characters turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::vector<std::string> closest(std::string_view word,
                                 const std::vector<std::string>& candidates) {
  constexpr std::size_t k_most_shown = 3;
  const std::string typed = kubeio::lower_case(word);
  const std::size_t tolerance = typed.size() <= 4 ? 1 : 2;
  std::size_t best = tolerance;
  std::vector<std::string> found;
  for (const auto& candidate : candidates) {
    std::size_t distance = edit_distance(typed, candidate);
    if (typed.size() >= 3 && candidate.find(typed) != std::string::npos) {
      distance = std::min(distance, tolerance);
    }
    if (distance < best) {
      best = distance;
      found.clear();
    }
    if (distance == best && found.size() < k_most_shown && !kubeio::contains(found, candidate)) {
      found.push_back(candidate);
    }
  }
  return found;
}

}  // namespace cli

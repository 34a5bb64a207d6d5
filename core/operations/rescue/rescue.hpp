#pragma once

#include <map>
#include <string>

#include "core/engine/driver/driver.hpp"
#include "core/operations/rescue/classify.hpp"

namespace core {

struct RescueRequest {
  std::string name;
  RescueOptions options;
  Duration wait{};
};

enum class RescueResult {
  left,        ///< Its verdict says why.
  unfinished,  ///< It is wanted, and not yet safe.
  saved,
  uncertain,  ///< Its Work is back, but the member was Ready and may have deleted the object.
  recreated,  ///< It had been deleted, and is put back.
};

struct RescueEntry {
  RescueCase found;  ///< As it was first seen with its last verdict.
  RescueResult result = RescueResult::left;
  bool was_wanted = false;  ///< At any time, so that something may have been written for it.
};

struct RescueLedger {
  std::map<std::string, RescueEntry> entries;  ///< By object.
};

/// Saves all that is wanted on the member, and then fails for what it could not. It writes what it
/// finds into the ledger, which must outlive it.
[[nodiscard]] Job rescue_job(const RescueRequest& request, RescueLedger& ledger);

}  // namespace core

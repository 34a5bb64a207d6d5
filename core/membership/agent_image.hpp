#pragma once

#include <string>

#include "core/engine/cache/view.hpp"

// Chooses the image of a new agent.
namespace core {

/// The image of the control plane's minor release of Karmada. No API of the control plane reports
/// that release, but Karmada's CRDs differ from one to the next. If they cannot be read, or belong
/// to no release that is known here, the result is `k_default_agent_image`.
[[nodiscard]] Required<std::string> default_agent_image(View& view);

}  // namespace core

#pragma once

#include "core/helper/policy_schema.hpp"

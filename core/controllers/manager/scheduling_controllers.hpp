#pragma once

#include "core/controllers/manager/controllers.hpp"

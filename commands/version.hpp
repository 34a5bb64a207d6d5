#pragma once

#include "commands/util/command.hpp"

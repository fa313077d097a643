#pragma once

// Roles of your own, and supervision trees.

#include "actors/node/custom_roles.hpp"
#include "actors/supervision/supervisor.hpp"

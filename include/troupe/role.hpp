#pragma once

// This header lets you add your own roles to a node, and build supervision trees.

#include "actors/node/custom_roles.hpp"
#include "actors/supervision/supervisor.hpp"

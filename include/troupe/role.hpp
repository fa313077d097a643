#pragma once

// Roles of your own, and supervision trees.

#include "actors/own_roles.hpp"
#include "actors/supervision/supervisor.hpp"

// The fork renames this enumerator in its own copy of the header.

#pragma once

#define BOOL BOOL_TYPE
#include_next "paddle/phi/backends/device_ext.h"
#undef BOOL

// The wheel's header has an enumerator that clashes with Objective-C's BOOL.

#pragma once

#define BOOL PADDLE_DEVICE_BOOL
#include_next "paddle/phi/backends/device_ext.h"
#undef BOOL

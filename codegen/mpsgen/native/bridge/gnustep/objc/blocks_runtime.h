// GNUstep expects this of the Objective-C runtime; Debian has it elsewhere.

#pragma once

#include <Block.h>

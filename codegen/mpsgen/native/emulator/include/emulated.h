// What the emulator's declarations need that Apple's headers get from the SDK.

#pragma once

#import <Foundation/Foundation.h>

#ifndef __APPLE__
#undef API_AVAILABLE
#define API_AVAILABLE(...)
#define __MAC_OS_X_VERSION_MAX_ALLOWED 150000

// Away from Apple's systems @available is always true. This makes it ask.
extern "C" bool EmulatorIsAtLeast(const char* platform_and_version);
#define available(...) available(__VA_ARGS__) && EmulatorIsAtLeast(#__VA_ARGS__)
#endif

@interface EmulatedObject : NSObject {
 @public
  void* _state;
}
@end

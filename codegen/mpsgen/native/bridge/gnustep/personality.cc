// Under GCC's Objective-C runtime, clang gives .mm files an unwinder that
// aborts on a C++ exception. Linked into a library, this takes its place.

#include <unwind.h>

extern "C" _Unwind_Reason_Code __gxx_personality_v0(
    int, _Unwind_Action, uint64_t, _Unwind_Exception*, _Unwind_Context*);

extern "C" __attribute__((visibility("hidden"))) _Unwind_Reason_Code
__gnu_objc_personality_v0(int version,
                          _Unwind_Action actions,
                          uint64_t kind,
                          _Unwind_Exception* exception,
                          _Unwind_Context* context) {
  return __gxx_personality_v0(version, actions, kind, exception, context);
}

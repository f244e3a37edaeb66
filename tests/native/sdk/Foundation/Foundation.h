// As much of Foundation as the kernels use, for compiling to macOS from Linux.

#pragma once

#include <Availability.h>
#import <objc/NSObject.h>
#include <os/availability.h>

// Lets a test pose as an older SDK.
#ifdef SDK_VERSION
#undef __MAC_OS_X_VERSION_MAX_ALLOWED
#define __MAC_OS_X_VERSION_MAX_ALLOWED SDK_VERSION
#endif

@protocol NSCopying
@end

@interface NSAutoreleasePool : NSObject
- (void)drain;
@end

@interface NSString : NSObject <NSCopying>
+ (instancetype)stringWithUTF8String:(const char*)text;
- (const char*)UTF8String;
@end

@interface NSNumber : NSObject <NSCopying>
+ (NSNumber*)numberWithLongLong:(long long)value;
@end

@interface NSData : NSObject
+ (instancetype)dataWithBytes:(const void*)bytes length:(NSUInteger)length;
@end

@interface NSError : NSObject
- (NSString*)localizedDescription;
@end

@interface NSArray<__covariant Item> : NSObject
+ (instancetype)array;
+ (instancetype)arrayWithObject:(Item)item;
- (NSUInteger)count;
- (Item)objectAtIndex:(NSUInteger)index;
@end

@interface NSMutableArray<Item> : NSArray <Item>
- (void)addObject:(Item)item;
@end

@interface NSDictionary<__covariant Key, __covariant Item> : NSObject
+ (instancetype)dictionary;
@end

@interface NSMutableDictionary<Key, Item> : NSDictionary <Key, Item>
- (void)setObject:(Item)item forKey:(Key<NSCopying>)key;
@end

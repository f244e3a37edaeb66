// float16 and bfloat16 as bits, rounded to nearest even. Includes nothing,
// because shaders use it too.

#pragma once

namespace narrow {

template <typename To, typename From>
inline To Bits(From from) {
  return __builtin_bit_cast(To, from);
}

inline unsigned ShiftToEven(unsigned bits, unsigned by) {
  return (bits + (1u << (by - 1)) - 1 + (bits >> by & 1)) >> by;
}

inline unsigned short ToBFloat(float value) {
  const unsigned bits = Bits<unsigned>(value);
  return value != value ? bits >> 16 | 0x40 : ShiftToEven(bits, 16);
}

inline float FromBFloat(unsigned short bits) {
  return Bits<float>(unsigned(bits) << 16);
}

inline unsigned short ToHalf(float value) {
  const unsigned sign = Bits<unsigned>(value) >> 16 & 0x8000;
  const unsigned size = Bits<unsigned>(value) & 0x7FFFFFFF;
  const unsigned exponent = size >> 23;
  if (value != value) return sign | 0x7E00;
  if (exponent >= 127 + 16) return sign | 0x7C00;
  if (exponent >= 127 - 14)
    return sign | ShiftToEven(size - ((127 - 15) << 23), 13);
  if (exponent < 127 - 25) return sign;
  return sign | ShiftToEven((size & 0x7FFFFF) | 0x800000, 126 - exponent);
}

inline float FromHalf(unsigned short bits) {
  const unsigned size = bits & 0x7FFF;
  const unsigned bias = size >= 0x7C00 ? 255 - 31 : 127 - 15;
  const unsigned wide = size < 0x400 ? Bits<unsigned>(float(size) / 16777216.0f)
                                     : (size << 13) + (bias << 23);
  return Bits<float>(wide | unsigned(bits & 0x8000) << 16);
}

}  // namespace narrow

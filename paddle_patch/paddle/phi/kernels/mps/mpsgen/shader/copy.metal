// The formula that copies an element and converts it to the output's dtype.

#if defined(COMPLEX_DOMAIN)
static float2 evaluate0(float2 x, constant Attributes&) { return x; }
#else
static WIDE_RESULT0 evaluate0(NUMBER x, constant Attributes&) {
  return WIDE_RESULT0(x);
}
#endif

// Makes an elementwise formula the term of a sum, as the gradient of a broadcast input needs.

typedef Sum<WIDE_RESULT0> Reducer0;
typedef Reducer0::Result Reduced;
enum { kPassOf0 = 0 };
#define EACH_PASS(X) X(0)
#define EACH_REDUCTION(X) X(0)
#define EACH_FULL_OUTPUT(X)
#define EACH_ROW_OUTPUT(X) X(0)

#define PARAMETER(i) INPUT##i of##i,
#define FORWARD(i) of##i,
static Reduced term0(EACH_INPUT(PARAMETER) thread const Reduced*, constant Attributes& attrs) {
  return evaluate0(EACH_INPUT(FORWARD) attrs);
}

static Reduced evaluate0(EACH_INPUT(PARAMETER) thread const Reduced* reduced,
                         constant Attributes&) {
  return reduced[0];
}

"""The 28 ops whose hand-written kernels mpsgen set out to replace."""

FIRST_OPS = """
asinh acosh atanh expm1 log1p trunc tanh_shrink softsign logsigmoid hardswish relu6 swish
elu celu mish softshrink hard_shrink hardtanh hardsigmoid thresholded_relu softplus log_softmax
atan2 floor_divide remainder fmax fmin heaviside
""".split()  # noqa: SIM905

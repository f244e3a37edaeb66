# yaml-language-server: $schema=schema.json
# Convolution and pooling.

- op: conv2d
  kernel: ConvKernel
  header: conv_kernel.h
  api: paddle._C_ops.conv2d
  inputs: [input, filter]
  attrs:
    strides: &strides {type: vector<int>, default: [1, 1], samples: [[2, 3]]}
    paddings: &paddings {type: vector<int>, default: [0, 0], samples: [[1, 2], [0, 1, 2, 0]]}
    padding_algorithm: &algorithm {type: string, default: EXPLICIT, choices: [EXPLICIT, SAME, VALID]}
    dilations: &dilations {type: vector<int>, default: [1, 1], samples: [[2, 1]]}
    groups: &groups {type: int, default: 1, samples: [2, 3]}
    data_format: &format {type: string, default: NCHW, choices: [NCHW, NHWC, AnyLayout, NCDHW]}
  formula: &convolution |
    image = to_nchw(input, data_format)
    sliding = window(image, shape(filter)[2:], strides, paddings, padding_algorithm, dilations)
    from_nchw(conv2d(image, filter, sliding, groups), data_format)
  shapes: |
    filter = [groups * o, c, kh, kw]
    sides = [2 * kh + h, kw + w]
    input = [n, *sides, groups * c] if data_format == "NHWC" else [n, groups * c, *sides]
  grad: {takes: [input, filter]}

- op: depthwise_conv2d
  kernel: DepthwiseConvKernel
  header: conv_kernel.h
  api: paddle._C_ops.depthwise_conv2d
  inputs: [input, filter]
  attrs:
    strides: *strides
    paddings: *paddings
    padding_algorithm: *algorithm
    groups: *groups
    dilations: *dilations
    data_format: *format
  formula: *convolution
  shapes:
    - |
      filter = [c * multiplier, 1, kh, kw]
      groups = c
      sides = [2 * kh + h, kw + w]
      input = [n, *sides, c] if data_format == "NHWC" else [n, c, *sides]
    # One small filter for each channel, which has a shader of its own.
    - |
      filter = [c + 1, 1, 3, 2]
      groups = c + 1
      input = [n, h + 5, w + 3, c + 1] if data_format == "NHWC" else [n, c + 1, h + 5, w + 3]
    # As a MobileNet halves an image. Its padding is no multiple of its stride.
    - |
      filter = [c + 1, 1, 3, 3]
      groups = c + 1
      strides = [2, 2]
      paddings = [1, 1]
      input = [n, h + 5, w + 3, c + 1] if data_format == "NHWC" else [n, c + 1, h + 5, w + 3]
  grad: {takes: [input, filter]}

- op: conv2d_transpose
  kernel: Conv2dTransposeKernel
  header: conv_transpose_kernel.h
  api: paddle._C_ops.conv2d_transpose
  inputs: [x, filter]
  attrs: &transposing
    strides: {type: vector<int>, default: [2, 2], samples: [[3, 2], [1, 1]]}
    paddings: *paddings
    output_padding: {type: vector<int>, default: [], samples: [[1, 0], [2, 1]]}
    output_size: {type: IntArray, default: []}
    padding_algorithm: *algorithm
    groups: *groups
    dilations: *dilations
    data_format: *format
  formula: &transposed |
    image = to_nchw(x, data_format)
    sliding = transposed_window(image, shape(filter)[2:], strides, paddings, padding_algorithm,
      dilations, output_padding, output_size)
    from_nchw(conv2d_transpose(image, filter, sliding, groups), data_format)
  shapes:
    - |
      filter = [groups * c, o, kh, kw]
      x = [n, h + 2, w + 2, groups * c] if data_format == "NHWC" else [n, groups * c, h + 2, w + 2]
    - |
      filter = [groups, o, 3, 2]
      x = [n, 2, 3, groups] if data_format == "NHWC" else [n, groups, 2, 3]
      output_size = [6, 7]
  grad: {takes: [x, filter]}

- op: depthwise_conv2d_transpose
  kernel: DepthwiseConv2dTransposeKernel
  header: conv_transpose_kernel.h
  api: paddle._C_ops.depthwise_conv2d_transpose
  inputs: [x, filter]
  attrs: *transposing
  formula: *transposed
  shapes: |
    filter = [c, 1, kh, kw]
    groups = c
    x = [n, h + 2, w + 2, c] if data_format == "NHWC" else [n, c, h + 2, w + 2]
  grad: {takes: [x, filter]}

- op: pool2d
  kernel: Pool2dKernel
  header: pool_kernel.h
  api: paddle._C_ops.pool2d
  inputs: [x]
  attrs:
    kernel_size: {type: IntArray, default: [2, 2], samples: [[3, 2], [1, 1]]}
    strides: {type: vector<int64_t>, default: [2, 2], samples: [[1, 2]]}
    paddings: {type: vector<int64_t>, default: [0, 0], samples: [[1, 0], [0, 1, 1, 0]]}
    ceil_mode: &flag {type: bool, default: false}
    exclusive: {type: bool, default: true}
    data_format: *format
    pooling_type: {type: string, default: max, choices: [max, avg]}
    global_pooling: *flag
    adaptive: *flag
    padding_algorithm: *algorithm
  formula: |
    image = to_nchw(x, data_format)
    size = shape(image)[2:] if global_pooling else kernel_size
    sliding = window(image, size, strides, paddings, padding_algorithm, [1, 1], ceil=ceil_mode)
    is_whole = size == [1, 1] if adaptive else global_pooling
    mean_window = bins(size) if adaptive else sliding
    mean = reduce_mean(image, [2, 3]) if is_whole else window_mean(image, mean_window, exclusive)
    # Paddle's adaptive maximum has no bins: `size` is both the window's size and the result's.
    # adaptive_max_pool2d calls max_pool2d_with_index, which has them.
    unpadded = with_output_size(window(image, size, strides, [0, 0], "VALID", [1, 1]), size)
    max_window = unpadded if adaptive else bins([1, 1]) if global_pooling else sliding
    from_nchw(window_max(image, max_window) if pooling_type == "max" else mean, data_format)
  shapes:
    - x = [n, h + 2, w + 1, c] if data_format == "NHWC" else [n, c, h + 2, w + 1]
    - |
      x = [n, c, h, w]
      global_pooling = True
    # With ceil_mode, the last windows start past the image.
    - |
      x = [n, 7, 11, c] if data_format == "NHWC" else [n, c, 7, 11]
      kernel_size = [2, 2]
      strides = [4, 4]
      ceil_mode = True
  differs:
    - where: pooling_type == "max" and isnan(out)
      reason: The CPU's maximum drops a NaN, unless it is the last value of the window.
  grad: {takes: [x, out]}

- op: max_pool2d_with_index
  kernel: MaxPool2dWithIndexKernel
  header: pool_kernel.h
  api: paddle._C_ops.max_pool2d_with_index
  inputs: [x]
  attrs:
    kernel_size: {type: vector<int>, default: [2, 2], samples: [[3, 2]]}
    strides: {type: vector<int>, default: [2, 2], samples: [[1, 2]]}
    paddings: {type: vector<int>, default: [0, 0], samples: [[1, 0]]}
    global_pooling: *flag
    adaptive: *flag
    ceil_mode: *flag
  outputs: [out, mask]
  formula: |
    size = shape(x)[2:] if global_pooling else kernel_size
    sliding = window(x, size, strides, paddings, "EXPLICIT", [1, 1], ceil=ceil_mode)
    places = bins(size) if adaptive else bins([1, 1]) if global_pooling else sliding
    out = window_max(x, places)
    mask = window_argmax(x, places)
  shapes: x = [n, c, h + 2, w + 1]
  differs:
    - where: isnan(out)
      reason: The CPU's maximum drops a NaN.
    - where: out < -3.4028234e38
      reason: The CPU's mask is -1 for a maximum that is exactly the lowest finite float32.
  grad: {takes: [x, mask]}

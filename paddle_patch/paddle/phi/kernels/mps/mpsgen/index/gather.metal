typedef IndexParams Attributes;

static void compute_element(device const INPUT0* x, device const INPUT1* indices,
                            device RESULT0* out, device int* error_flag, constant IndexParams& p,
                            int element) {
  out[element] = RESULT0(x[selected_offset(indices, error_flag, p, element)]);
}

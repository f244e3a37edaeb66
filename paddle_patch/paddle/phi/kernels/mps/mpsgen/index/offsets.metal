typedef IndexParams Attributes;

static void compute_element(device const INPUT0* indices, device int* offsets,
                            device int* error_flag, constant IndexParams& p, int element) {
  offsets[element] = selected_offset(indices, error_flag, p, offsets_in(p.loop, uint(element)));
}

// For each point, the number of its cell in row-major order, or -1 if no corner lies in x.

static void compute_element(device const INPUT0* points, device int* numbers,
                            constant SampleParams& p, int point) {
  const Cell cell = cell_of(points + point * kRank, p);
  int number = 0;
#pragma unroll
  for (int d = kRank - 1; d >= 0; --d) {
    const bool is_inside = cell.low[d] >= float(-kMargin) && cell.low[d] < float(p.sizes[d]);
    number = number >= 0 && is_inside ? number * (p.sizes[d] + kMargin) + int(cell.low[d]) + kMargin
                                      : -1;
  }
  numbers[point] = number;
}

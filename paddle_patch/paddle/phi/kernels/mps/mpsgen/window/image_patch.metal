// Register blocking for a small window: a thread loads, once, every pixel that its windows cover.

enum { kStrip = CONFIG0, kHigh = CONFIG1, kWide = CONFIG2, kDown = CONFIG3 };
enum { kRowsRead = (kStrip - 1) * kDown + kHigh };

struct Cells { float at[kRowsRead][kWide]; };

// From the top left corner of the strip's first window.
static Cells cells_from(device const INPUT0* image, int top, int left, int height,
                        int width, float outside) {
  Cells cells;
  const int corner = top * width + left;
#pragma unroll
  for (int i = 0; i < kRowsRead; ++i) {
#pragma unroll
    for (int j = 0; j < kWide; ++j) {
      const bool is_inside = uint(top + i) < uint(height) && uint(left + j) < uint(width);
      cells.at[i][j] = is_inside ? float(image[corner + i * width + j]) : outside;
    }
  }
  return cells;
}

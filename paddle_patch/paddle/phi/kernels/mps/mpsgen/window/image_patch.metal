// Register blocking for a small window: a thread loads, once, every pixel that its windows cover.
// RunBlockedWindow defines kWindowHeight, kWindowWidth and kRowStride.

enum { kRowsRead = (kBlockRows - 1) * kRowStride + kWindowHeight };

template <typename Params>
static int out_rows(constant Params& p) { return p.y.out_size; }

template <typename Params>
static int out_columns(constant Params& p) { return p.x.out_size; }

struct Patch { float at[kRowsRead][kWindowWidth]; };

// From the top left corner of the block's first window.
static Patch load_patch(device const INPUT0* image, int top, int left, int height,
                        int width, float outside) {
  Patch pixels;
  const int corner = top * width + left;
#pragma unroll
  for (int i = 0; i < kRowsRead; ++i) {
#pragma unroll
    for (int j = 0; j < kWindowWidth; ++j) {
      const bool is_inside = uint(top + i) < uint(height) && uint(left + j) < uint(width);
      pixels.at[i][j] = is_inside ? float(image[corner + i * width + j]) : outside;
    }
  }
  return pixels;
}

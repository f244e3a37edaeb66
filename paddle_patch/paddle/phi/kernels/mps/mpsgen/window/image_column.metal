// Register blocking for windows: a thread loads, once, the pixels of a column that its windows
// share. BlockedShader defines the constants that describe the window.

enum { kDilatedHeight = (kWindowHeight - 1) * kRowDilation + 1 };

// The compiler drops the loads of rows that no tap reads.
template <int kRows>
struct Column {
  float at[kRows];
  bool is_inside[kRows];
};

// The part of a plane that a thread reads. Its top left corner may lie outside the plane.
template <typename T>
struct Patch {
  device const T* corner;
  int top, left, height, width;
};

template <typename T>
static Patch<T> patch_at(device const T* planes, int plane, int top, int left, int height,
                         int width) {
  return Patch<T>{planes + ((plane * height + top) * width + left), top, left, height, width};
}

// The column that lies `across` from the corner. If that is a constant, all columns share the
// address of each row, which is most of the cost of a load.
template <int kRows, typename T>
static Column<kRows> load_column(Patch<T> patch, int across, float outside) {
  Column<kRows> pixels;
  const T padding = T(outside);
  const bool has_column = uint(patch.left + across) < uint(patch.width);
  device const T* row = patch.corner;
#pragma unroll
  for (int i = 0; i < kRows; ++i, row += patch.width) {
    pixels.is_inside[i] = has_column & (uint(patch.top + i) < uint(patch.height));
    // The conversion stays outside the condition, or each load would be waited for in a branch.
    T pixel = padding;
    if (pixels.is_inside[i]) pixel = row[across];
    pixels.at[i] = float(pixel);
  }
  return pixels;
}

// The rows of the image under a block of windows.
constexpr int rows_under(int block_rows) { return (block_rows - 1) * kRowStride + kDilatedHeight; }

// A gradient goes the other way, from a block of pixels to the windows that cover them. Such a
// block starts at a multiple of kRowStride, so the compiler knows which taps meet which pixels.
enum {
  kWindowsAbove = (kDilatedHeight + kRowStride - 2) / kRowStride,
  kWindowsAcross = (kWindowWidth + kColumnStride - 1) / kColumnStride,
};

constexpr int windows_over(int block_rows) {
  return kWindowsAbove + (block_rows - 1 + kRowPhase) / kRowStride + 1;
}

// The windows that cover a block of pixels. The patch's corner is the top right one.
template <typename T, typename Params>
static Patch<T> covering_windows(device const T* planes, constant Params& p, int plane, int row,
                                 int column, int height, int width) {
  const int top = int(uint(row + p.y.pad_before) / kRowStride) - kWindowsAbove;
  const int right = uint(column + p.x.pad_before) / kColumnStride;
  return patch_at(planes, plane, top, right, height, width);
}

// Counted from the top window, the one whose tap i lies on row k of the block; or -1 for none.
static int window_with_tap(int k, int i) {
  const int scaled = k + kRowPhase - i * kRowDilation + kWindowsAbove * kRowStride;
  return scaled % kRowStride == 0 ? scaled / kRowStride : -1;
}

// The tap that the nth window from the right has on a column; kWindowWidth or more if it has none.
// Either the stride or the dilation is 1.
static int tap_on_column(WindowDim x, int column, int nth) {
  return int(uint(column + x.pad_before) % kColumnStride) + nth * kColumnStride;
}

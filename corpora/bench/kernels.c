// Loops for timing interpreters. The benchmark compiles this twice: as scalar code, and vectorized
// for AVX2. It calls no library, and `main` returns a checksum.

enum { N = 1024, SIDE = 32, ROUNDS = 400 };

static int a[N], b[N], c[N];
static int left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
static short samples[N + 3];
static float x[N], y[N];

__attribute__((noinline)) static void fill(unsigned seed) {
  for (int i = 0; i < N; i++) {
    unsigned hash = (seed + i) * 2654435761u;
    hash ^= hash >> 15;
    a[i] = hash & 1023;
    b[i] = (int)(hash >> 22) - 512;
    samples[i] = hash >> 20;
    x[i] = hash & 255;
  }
}

__attribute__((noinline)) static void clamp(int *out, const int *p, const int *q, int n) {
  for (int i = 0; i < n; i++) {
    int sum = p[i] + 3 * q[i];
    out[i] = sum < 0 ? p[i] : sum > 900 ? 900 : sum;
  }
}

__attribute__((noinline)) static unsigned filter(const short *in, int n) {
  unsigned total = 0;
  for (int i = 0; i < n; i++)
    total += (in[i] + 2 * in[i + 1] + 2 * in[i + 2] + in[i + 3]) >> 2;
  return total;
}

__attribute__((noinline)) static void axpy(float *restrict out, const float *in, float by, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * by - out[i];
}

__attribute__((noinline)) static void multiply(int side) {
  for (int i = 0; i < side; i++)
    for (int k = 0; k < 4; k++)
      for (int j = 0; j < side; j++)
        product[i][j] ^= left[i][k] * right[k][j];
}

static volatile int size = N;

int main(void) {
  int n = size;
  unsigned sum = 0;
  for (int round = 0; round < ROUNDS; round++) {
    fill(round);
    clamp(c, a, b, n);
    for (int i = 0; i < SIDE; i++) {
      left[i][round % 4] = c[i];
      right[round % 4][i] = b[i];
    }
    multiply(n / SIDE);
    axpy(y, x, round, n);
    sum = sum * 31 + filter(samples, n) + product[round % SIDE][5] + (int)y[round];
  }
  return sum % 251;
}

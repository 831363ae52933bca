// errors.cl stores the square of each local error for line_ratios.cl. Its last five bits are marks.
// Two say how the error compares with the expected value itself, however small that is.
#ifndef MARKS_CL
#define MARKS_CL
#define MARK_LOST 1      // the error is at least half of it, or 2^-LOST_BITS of a small one
#define MARK_ACCURATE 2  // the error is at most 2^-ACCURATE_BITS of it
#define MARK_NEGATIVE 4  // the expected value is below zero
#define MARK_ZERO 8      // it is zero: any error above the noise is lost, and only none accurate
#define MARK_ABOVE 16    // the error is above zero; this can be trusted only in a lost value
#define MARKS (MARK_LOST | MARK_ACCURATE | MARK_NEGATIVE | MARK_ZERO | MARK_ABOVE)
#define LOST_BITS 4
#define SMALL_BITS 3  // a small value is so many powers of two below the sizes around it
#define ACCURATE_BITS 5
// A value under 2^-NOISE_BITS of the sizes around it gets no mark: float32 sums may err so much.
#define NOISE_BITS 16
#endif

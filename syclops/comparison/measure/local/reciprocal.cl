// A GPU's division may be a few places off, and differs from one device to the next. This has the
// same bits on all of them.
#ifndef RECIPROCAL_CL
#define RECIPROCAL_CL
#include "vectors.cl"

// 1 / value within 2^-22 of it, for a value from 2^-125 to 2^125.
INLINE vfloat reciprocal(vfloat value) {
    // A float's bits are nearly its logarithm. So subtracting them from about twice those of 1
    // gives a first guess, which is within 5.1%. Each of Newton's steps squares that error.
    vfloat guess = AS(float, 0x7ef311c7 - AS(int, value));
    for (int step = 0; step < 3; step++) guess = fma(guess, fma(-value, guess, (vfloat)1), guess);
    return guess;
}
#endif

// Constants, cut to their leading bits. The tests compute each again with mpmath.
#ifndef CONSTANTS_CL
#define CONSTANTS_CL
#include "functions/ball.cl"

#define LN_2 ((Ball){0xb17217f7d1cf79abUL, 0xc9e3b39803f2f6afUL, 0x40f343267298b62dUL, -192, 0, 1})
#define PI ((Ball){0xc90fdaa22168c234UL, 0xc4c6628b80dc1cd1UL, 0x29024e088a67cc74UL, -190, 0, 1})
#define ROOT_HALF \
    ((Ball){0xb504f333f9de6484UL, 0x597d89b3754abe9fUL, 0x1d6f60ba893ba84cUL, -192, 0, 1})
#define ROOT_OF_ONE_OVER_PI \
    ((Ball){0x906eba8214db688dUL, 0x71d48a7f6bfec344UL, 0x1409a0ebac3e7517UL, -192, 0, 1})

// The fraction 1 / (2 pi), 64 bits at a time.
constant ulong TURNS_PER_RADIAN[] = {
    0x28be60db9391054aUL, 0x7f09d5f47d4d3770UL, 0x36d8a5664f10e410UL, 0x7f9458eaf7aef158UL,
    0x6dc91b8e909374b8UL, 0x01924bba82746487UL, 0x3f877ac72c4a69cfUL, 0xba208d7d4baed121UL,
    0x3a671c09ad17df90UL, 0x4e64758e60d4ce7dUL, 0x272117e2ef7e4a0eUL, 0xc7fe25fff7816603UL,
    0xfbcbc462d6829b47UL, 0xdb4d9fb3c9f2c26dUL, 0xd3d18fd9a797fa8bUL, 0x5d49eeb1faf97c5eUL,
    0xcf41ce7de294a4baUL, 0x9afed7ec47e35742UL, 0x1580cc11bf1edaeaUL, 0xfc33ef0826bd0d87UL,
    0x6a78e45857b986c2UL,
};
#endif

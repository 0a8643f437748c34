/* What a layer with kernels for the DSP extension needs. */
#ifndef RG_DSP_H
#define RG_DSP_H

#include "rg_convolution_int8.h"

#if !defined(__GNUC__) || !defined(__thumb2__) || !defined(__ARM_FEATURE_DSP)
#error                                                                                             \
    "This model is for a core with the DSP extension, such as Cortex-M4, M7 or M33, and for gcc or clang. Emit it for your own core, or with the core generic."
#endif

#endif

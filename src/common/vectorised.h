#pragma once

// Compiles a hot loop once more for AVX2, which has the 64-bit comparisons that baseline x86-64
// lacks. The loader picks the version, which it would do before ThreadSanitizer has started.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define OFFLOAD_VECTORISED [[gnu::target_clones("avx2", "default")]]
#else
#define OFFLOAD_VECTORISED
#endif

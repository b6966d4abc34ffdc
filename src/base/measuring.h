/* measuring.h: the benchmark of what metrics cost compares with a build that has WEIR_NO_METRICS, and so does none of
 * their work. No other build should have it. */
#ifndef WEIR_BASE_MEASURING_H
#define WEIR_BASE_MEASURING_H

#ifdef WEIR_NO_METRICS
#define WEIR_MEASURES 0
#else
#define WEIR_MEASURES 1
#endif

#endif

/* memory.h: how much memory this process has, and may have. */
#ifndef WEIR_BASE_MEMORY_H
#define WEIR_BASE_MEMORY_H

#include <stdint.h>

uint64_t weir_resident_bytes(void); /* 0 if the system does not say. */
/* The machine's memory, or the lowest limit of the process's control groups. */
uint64_t weir_allowed_bytes(void);

#endif

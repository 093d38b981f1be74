/* libgemmsmith_emu.so is a software AMD GPU behind HIP's C interface. These functions are what it adds to HIP. */
#ifndef GEMMSMITH_EMULATOR_H
#define GEMMSMITH_EMULATOR_H

#ifdef __cplusplus
extern "C" {
#endif

/* The HIP device ordinal that emulates a processor such as "gfx1100", or -1. Ordinal 0 is gfx942. */
int gemmsmith_emu_device(const char* arch);

/* Why the calling thread's last failed launch, module load or copy failed: for a fault, the kernel, address,
 * instruction and cause. Empty if none has. The text stays valid until that thread's next failure. */
const char* gemmsmith_emu_last_fault(void);

#ifdef __cplusplus
}
#endif

#endif

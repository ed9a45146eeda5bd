/* An architecture that has no port. Nothing asks anything of it but its name, which it lacks. */
#include "util/arch/arch.h"

const struct arch arch_generic = { 0 };

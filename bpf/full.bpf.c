/* The probe for any run. It has all the maps and programs of the lean one, under the same names. */
#define FULL_PROBE 1

#include "bpf/futex.bpf.h"
#include "bpf/queries.bpf.h"
#include "bpf/releases.bpf.h"
#include "bpf/tasks.bpf.h"
#include "bpf/waits.bpf.h"

/* The probe for any run. It has all the maps and programs of the lean one, under the same names. */
#define FULL_PROBE 1

#include "bpf/core/queries.bpf.h"
#include "bpf/feeds/states.bpf.h"
#include "bpf/feeds/tasks.bpf.h"
#include "bpf/sources/blocked.bpf.h"
#include "bpf/sources/contention.bpf.h"
#include "bpf/sources/sched.bpf.h"

/*
 * The probe for the usual run: kernel locks, with none of the settings that extra() reads. It is
 * under half of the full one, so it loads sooner, and its handlers do not even look at those
 * settings.
 */
#define FULL_PROBE 0

#include "bpf/core/queries.bpf.h"
#include "bpf/feeds/tasks.bpf.h"
#include "bpf/sources/blocked.bpf.h"
#include "bpf/sources/contention.bpf.h"
#include "bpf/sources/sched.bpf.h"

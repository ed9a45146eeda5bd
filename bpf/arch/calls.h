/* The system calls that the probes know. Their numbers come from the C library's headers. */
#ifndef BPF_ARCH_CALLS_H
#define BPF_ARCH_CALLS_H

#include "call_numbers.h"

#define NO_SUCH_CALL 0x7fffffff

#define SYS_CLOCK_NANOSLEEP __NR_clock_nanosleep
#define SYS_EPOLL_PWAIT	    __NR_epoll_pwait
#define SYS_FCNTL	    __NR_fcntl
#define SYS_FLOCK	    __NR_flock
#define SYS_FUTEX	    __NR_futex
#define SYS_KILL	    __NR_kill
#define SYS_MMAP	    __NR_mmap
#define SYS_MPROTECT	    __NR_mprotect
#define SYS_MREMAP	    __NR_mremap
#define SYS_MUNMAP	    __NR_munmap
#define SYS_NANOSLEEP	    __NR_nanosleep
#define SYS_PKEY_MPROTECT   __NR_pkey_mprotect
#define SYS_PSELECT6	    __NR_pselect6
#define SYS_RESTART_SYSCALL __NR_restart_syscall
#define SYS_SEMCTL	    __NR_semctl
#define SYS_SEMTIMEDOP	    __NR_semtimedop

/* These have the same numbers everywhere, and are newer than some headers. */
#define SYS_FUTEX_WAITV	  449
#define SYS_FUTEX_WAKE	  454
#define SYS_FUTEX_WAIT	  455
#define SYS_FUTEX_REQUEUE 456

/* Some architectures have only the successors of these. */
#ifdef __NR_epoll_wait
#define SYS_EPOLL_WAIT __NR_epoll_wait
#else
#define SYS_EPOLL_WAIT NO_SUCH_CALL
#endif
#ifdef __NR_select
#define SYS_SELECT __NR_select
#else
#define SYS_SELECT NO_SUCH_CALL
#endif
#ifdef __NR_semop
#define SYS_SEMOP __NR_semop
#else
#define SYS_SEMOP NO_SUCH_CALL
#endif

#endif

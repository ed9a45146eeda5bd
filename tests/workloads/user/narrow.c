/*
 * A 32-bit program that waits on a futex for 300 ms. It needs no C library, since a 64-bit machine
 * seldom has one for it.
 */
#define CALL_OF_EXIT  1
#define CALL_OF_FUTEX 240

static void call(long number, long first, long fourth)
{
#ifdef __arm__
	register long r7 __asm__("r7") = number, r0 __asm__("r0") = first, r1 __asm__("r1") = 0,
			 r2 __asm__("r2") = 0, r3 __asm__("r3") = fourth;

	__asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2), "r"(r3) : "memory");
#else
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(first), "c"(0), "d"(0), "S"(fourth)
			 : "memory");
#endif
}

void begin(void);

void begin(void)
{
	static const long timeout[] = { 0, 300000000 };
	static int futex;

	call(CALL_OF_FUTEX, (long)&futex, (long)timeout);
	call(CALL_OF_EXIT, 0, 0);
}

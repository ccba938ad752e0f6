/* Spins until it is killed. It needs no libc, so that it can be built for any machine. */
static volatile unsigned long sink;

void spin(void)
{
	for (;;)
		sink++;
}

/* Copied many times over, as the libraries of a large program. */
void through_library(void (*work)(void));

void through_library(void (*work)(void))
{
	work();
	__asm__ volatile("");
}

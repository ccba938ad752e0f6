/* Makes a program believe that it runs on a kernel in which user reads can lock up. */
#include <sys/utsname.h>

int uname(struct utsname *name)
{
	*name = (struct utsname){ "Linux", "host", "6.1.27", "#1 SMP", "x86_64" };
	return 0;
}

/* Makes a program believe that it runs on $KERNEL_RELEASE, or else on one that user reads lock up.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

int uname(struct utsname *name)
{
	*name = (struct utsname){ "Linux", "host", "", "#1 SMP", "x86_64" };
	snprintf(name->release, sizeof(name->release), "%s", getenv("KERNEL_RELEASE") ?: "6.1.27");
	return 0;
}

#include "sys/kernel_faults.h"

#include <glib.h>
#include <string.h>
#include <sys/utsname.h>

#include "sys/kernel_features.h"

struct release {
	unsigned long major, minor, point;
};

static bool parse_release(const char *text, struct release *release)
{
	char *end;

	release->major = strtoul(text, &end, 10);
	if (end == text || *end != '.')
		return false;
	release->minor = strtoul(end + 1, &end, 10);
	release->point = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
	return true;
}

/* Takes the point release from the text after the marker's last place, if the series agrees. */
static void refine(struct release *release, const char *text, const char *marker)
{
	const char *found = text ? g_strrstr(text, marker) : NULL;
	struct release upstream;

	if (found && parse_release(found + strlen(marker), &upstream) &&
	    upstream.major == release->major && upstream.minor == release->minor)
		release->point = MAX(release->point, upstream.point);
}

/* Debian and Ubuntu keep the point release in uname's release at 0. */
static bool identify(struct release *kernel, const char *release, const char *version,
		     const char *signature)
{
	if (!parse_release(release, kernel))
		return false;
	refine(kernel, version, "Debian ");
	refine(kernel, signature, " ");
	return true;
}

bool kernel_version_can_lock_up(const char *release, const char *version, const char *signature)
{
	struct release kernel;

	if (!identify(&kernel, release, version, signature))
		return true;
	if (kernel.major != 6)
		return kernel.major == 5 && kernel.minor >= 19;
	if (kernel.minor == 1)
		return kernel.point < 36;
	if (kernel.minor == 3)
		return kernel.point < 10;
	return kernel.minor < 4;
}

bool kernel_version_trips_seccomp(const char *release, const char *version, const char *signature)
{
	struct release kernel;

	if (!identify(&kernel, release, version, signature))
		return true;
	return kernel.major == 6 &&
	       (kernel.minor == 11 || (kernel.minor == 12 && kernel.point < 14) ||
		(kernel.minor == 13 && kernel.point < 3));
}

bool kernel_version_races_uprobes(const char *release, const char *version, const char *signature,
				  const struct machine *machine)
{
	static const struct {
		unsigned long minor, first, fixed;
	} series[] = { { 1, 113, 131 },
		       { 6, 55, 83 },
		       { 10, 14, ULONG_MAX },
		       { 11, 0, ULONG_MAX },
		       { 12, 0, 19 } };
	struct release kernel;

	if (!identify(&kernel, release, version, signature))
		return true;
	if (kernel.major > 6 || (kernel.major == 6 && kernel.minor >= 13))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(series) && kernel.major == 6; i++)
		if (kernel.minor == series[i].minor && kernel.point >= series[i].first)
			return kernel.point < series[i].fixed;
	/* The commit that brought the fault added this member. The fix leaves no such trace. */
	return kernel_has_member(machine, "uprobe_task", "auprobe");
}

static bool host_races_uprobes(const char *release, const char *version, const char *signature)
{
	return kernel_version_races_uprobes(release, version, signature, machine_host());
}

static bool running_kernel_has(bool (*fault)(const char *, const char *, const char *))
{
	g_autofree char *signature = NULL;
	struct utsname names;

	g_file_get_contents("/proc/version_signature", &signature, NULL, NULL);
	return uname(&names) || fault(names.release, names.version, signature);
}

bool kernel_user_reads_can_lock_up(void)
{
	return running_kernel_has(kernel_version_can_lock_up);
}

bool kernel_return_probes_trip_seccomp(void)
{
	return vendor_is_x86(machine_host()->vendor) &&
	       running_kernel_has(kernel_version_trips_seccomp);
}

bool kernel_user_chains_race_uprobes(void)
{
	return running_kernel_has(host_races_uprobes);
}

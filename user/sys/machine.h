/* What sysfs and procfs say about the CPU, its PMUs and our own privileges. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "sys/pmu.h"

#define AMD_FIRST_ZEN_FAMILY 0x17

enum vendor {
	VENDOR_OTHER,
	VENDOR_INTEL,
	VENDOR_AMD,
	VENDOR_ARM, /* any maker's arm64 */
	VENDOR_POWER,
};

struct machine {
	char *root; /* the folder that holds sys/ and proc/ */
	enum vendor vendor;
	int family; /* on POWER: 8 for the events of POWER8, and so on; 0 if the kernel knows none
		     */
	bool is_virtual;
	char *cpu_name;
	char **cpu_flags;
	GPtrArray *pmus;      /* struct pmu */
	GPtrArray *core_pmus; /* of those, the CPU's own: none, one, or one for each kind of core */
	/* perf_event_open of the kernel that the folders describe. */
	int (*open_event)(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
			  unsigned long flags);
};

struct machine *machine_create(const char *root);
void machine_destroy(struct machine *machine);
DEFINE_AUTOPTR(machine, machine_destroy)
/* The one that we run on. It is read once and lives for ever. */
const struct machine *machine_host(void);

/* The text of a file under the root, stripped; NULL if it cannot be read. */
char *machine_read(const struct machine *machine, const char *path);
/* The present value of kernel.NAME. */
int64_t machine_sysctl(const struct machine *machine, const char *name, int64_t absent);
/* Whether a CAP_ capability is in effect for the whole machine, not just in a user namespace. */
bool machine_grants(const struct machine *machine, int capability);
bool machine_in_user_namespace(const struct machine *machine);

bool machine_has_flag(const struct machine *machine, const char *cpu_flag);
const struct pmu *machine_pmu(const struct machine *machine, const char *name);
/* The first of arm64's arm_spe_N, or NULL. */
const struct pmu *machine_spe(const struct machine *machine);
/* The register that tells an arm64 CPU's maker and design; 0 if that CPU is offline. */
uint64_t machine_midr(const struct machine *machine, int cpu);

static inline bool vendor_is_x86(enum vendor vendor)
{
	return vendor != VENDOR_ARM && vendor != VENDOR_POWER;
}

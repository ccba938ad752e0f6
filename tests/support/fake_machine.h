/* Machines that exist only as sysfs and procfs folders, with a kernel that refuses as theirs do. */
#pragma once

#include "sys/machine.h"

enum fake_kind {
	FAKE_NO_PMU,  /* a virtual machine */
	FAKE_NO_PEBS, /* a virtual Skylake */
	FAKE_NEHALEM,
	FAKE_BROADWELL,
	FAKE_SKYLAKE, /* with two memory controllers */
	FAKE_SAPPHIRE_RAPIDS,
	FAKE_ALDER_LAKE, /* CPUs 0-3 are big, 4-7 small */
	FAKE_ZEN3,
	FAKE_ZEN4,
	FAKE_IBS_OFF,
	FAKE_POWER8, /* on bare metal */
	FAKE_POWER9, /* this and the next are partitions */
	FAKE_POWER10,
	FAKE_GRAVITON, /* a virtual Neoverse V1, whose PMU has no last level */
	FAKE_NEOVERSE, /* an N1 on bare metal, with a cluster's PMU and no SPE */
	FAKE_NEOVERSE_SPE,
	FAKE_BIG_LITTLE, /* CPUs 0-3 are Cortex-A55, 4-7 A76; its kernel is older than 6.6 */
};

/* Types that no real PMU has, so that perf can be shown these folders safely. */
#define FAKE_ATOM_TYPE 1008
#define FAKE_IBS_TYPE 1009
#define FAKE_IMC_TYPE 1010
#define FAKE_ARM_TYPE 1000
#define FAKE_SPE_TYPE 1002

/* It is run by root. Creating one destroys the one before. */
const struct machine *fake_machine(enum fake_kind wanted);
void fake_machine_destroy(void);

/* Replaces a file under its root; NULL removes it. */
void fake_machine_write(const char *path, const char *text);
/* Gives its kernel a BTF of just these, as "type.member type.member". */
void fake_machine_write_btf(const char *members);
void fake_machine_drop_privileges(void);

/* Fails the cmocka test unless the text holds the part. */
#define assert_holds(text, part) check_holds(text, part, __FILE__, __LINE__)
void check_holds(const char *text, const char *part, const char *file, int line);

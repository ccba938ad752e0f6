/* Faults of the running kernel that cannot safely be probed for, and so are told by its version. */
#pragma once

#include "sys/machine.h"

/*
 * Whether reading user memory from an interrupt can lock up the machine. With hardened usercopy,
 * from 5.19 on, copy_from_user_nofault could take vmap_area_lock, which the interrupted code might
 * hold. Commit d319f344561d, "mm: Fix copy_from_user_nofault()", is in 6.4, 6.3.10 and 6.1.36.
 */
bool kernel_user_reads_can_lock_up(void);

/*
 * Whether a return probe can kill a process that has a seccomp filter. From 6.11 on it makes a
 * system call of its own, on x86. Commit cf6cb56ef244, "seccomp: passthrough uretprobe systemcall
 * without filtering", is in 6.14, 6.13.3 and 6.12.14.
 */
bool kernel_return_probes_trip_seccomp(void);

/*
 * Whether the machine can panic when perf takes the user call chain of a task that has hit a
 * uprobe. The chain reads the task's uprobe state, which exec and exit free before they clear the
 * pointer to it. That is so from 6.1.113, 6.6.55, 6.10.14 and 6.11. Commit b583ef82b671, "uprobes:
 * Fix race in uprobe_free_utask", is in 6.13, 6.12.19, 6.6.83 and 6.1.131.
 */
bool kernel_user_chains_race_uprobes(void);

/* The same three for uname's release and version, and Ubuntu's /proc/version_signature or NULL. */
bool kernel_version_can_lock_up(const char *release, const char *version, const char *signature);
bool kernel_version_trips_seccomp(const char *release, const char *version, const char *signature);
/* A vendor's kernel may have the fault in any series, which only the machine's BTF shows. */
bool kernel_version_races_uprobes(const char *release, const char *version, const char *signature,
				  const struct machine *machine);

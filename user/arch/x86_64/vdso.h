#pragma once

/* struct arch_host's copy_compat_vdso. */
int x86_copy_compat_vdso(void);

# POWER: its build, and the programs whose stacks its tests take.

# Without this, the kernel's headers make __u64 a long there, and a long long everywhere else.
ifeq ($(ARCH),ppc64le)
USER_FLAGS += -D__SANE_USERSPACE_TYPES__
endif

/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Undoes what any tracer's uprobes do to a task's registers and return addresses. */
#pragma once

#include "core/config.h"

/* The kernel's page for uprobes has the trampoline, and then copies of probed instructions. */
#define UPROBE_SLOT_BYTES 128

SHARED_INLINE void read_probed_returns(struct uprobe_task *probes, struct probed_returns *probed)
{
	struct return_instance *instance = BPF_CORE_READ(probes, return_instances);
	uint32_t count;

	for (count = 0; count < MAX_PROBED_RETURNS && instance; count++) {
		probed->innermost_first[count] = (struct probed_return){
			BPF_CORE_READ(instance, stack),
			BPF_CORE_READ(instance, orig_ret_vaddr),
		};
		instance = BPF_CORE_READ(instance, next);
	}
	probed->count = count;
}

/* Fills in the returns that are probed. If the task is in the kernel's page, moves it out. */
VERIFIED_ONCE int undo_uprobes(struct user_registers *registers, struct probed_returns *probed)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!registers || !probed || !bpf_core_field_exists(task->utask))
		return 0;

	struct uprobe_task *probes = BPF_CORE_READ(task, utask);

	probed->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
	read_probed_returns(probes, probed);

	const struct probed_return *innermost = &probed->innermost_first[0];
	uint64_t in_slot = registers->pc - BPF_CORE_READ(probes, xol_vaddr);
	uint64_t caller_sp = innermost->entry_sp + ARCH_CALL_BYTES(registers);

	if (BPF_CORE_READ(probes, active_uprobe) && in_slot < UPROBE_SLOT_BYTES) {
		registers->pc = BPF_CORE_READ(probes, vaddr) + in_slot;
	} else if (registers->pc - probed->trampoline < UPROBE_SLOT_BYTES) {
		bool is_known =
			probed->count && caller_sp - registers->general[ARCH_STACK_POINTER] <=
						 ARCH_TRAMPOLINE_STACK_BYTES;

		/* Once the kernel has dropped its record, nothing says where the task will go on.
		 */
		registers->pc = is_known ? innermost->address : 0;
		registers->general[ARCH_STACK_POINTER] = caller_sp;
	}
	return 0;
}

SHARED_INLINE bool has_met_uprobes(struct task_struct *task)
{
	return bpf_core_field_exists(task->utask) && task->utask;
}

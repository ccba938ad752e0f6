/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Gives each mapped file an id, and tells user space how to find a new one. */
#pragma once

#include "core/mappings.h"

#define MAX_PATH_STEPS 256
#define INTERNAL_MOUNT_NAMESPACE (-22L)

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct file_identity);
	__type(value, struct file_entry);
} files SEC(".maps");

SHARED_INLINE void read_identity(struct inode *inode, struct file_identity *identity)
{
	struct inode___6_1 *old = (void *)inode;
	struct inode___6_7 *renamed = (void *)inode;
	struct inode___6_11 *split = (void *)inode;

	identity->super_block = (uint64_t)BPF_CORE_READ(inode, i_sb);
	identity->inode = BPF_CORE_READ(inode, i_ino);
	identity->size = BPF_CORE_READ(inode, i_size);
	identity->generation = BPF_CORE_READ(inode, i_generation);
	if (bpf_core_field_exists(split->i_mtime_sec)) {
		identity->modified_seconds = BPF_CORE_READ(split, i_mtime_sec);
		identity->modified_ns = BPF_CORE_READ(split, i_mtime_nsec);
	} else if (bpf_core_field_exists(renamed->__i_mtime)) {
		identity->modified_seconds = BPF_CORE_READ(renamed, __i_mtime.tv_sec);
		identity->modified_ns = BPF_CORE_READ(renamed, __i_mtime.tv_nsec);
	} else {
		identity->modified_seconds = BPF_CORE_READ(old, i_mtime.tv_sec);
		identity->modified_ns = BPF_CORE_READ(old, i_mtime.tv_nsec);
	}
}

SHARED_INLINE struct mount *mount_of(uint64_t vfsmount)
{
	return (void *)(vfsmount - bpf_core_field_offset(struct mount, mnt));
}

/* Appends one name, or crosses one mount point. It ends at the process's root directory. */
static long path_step(uint32_t step, struct loop *loop)
{
	struct scratch *scratch = loop->scratch;
	struct file_message *message = &scratch->message.file;
	struct task_struct *task = bpf_get_current_task_btf();
	struct dentry *dentry = (void *)scratch->path_dentry;
	struct mount *mount = mount_of(scratch->path_mount);

	if (dentry == BPF_CORE_READ(task, fs, root.dentry) &&
	    scratch->path_mount == (uint64_t)BPF_CORE_READ(task, fs, root.mnt))
		return 1;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		struct mount *parent = BPF_CORE_READ(mount, mnt_parent);

		scratch->path_dentry = (uint64_t)BPF_CORE_READ(mount, mnt_mountpoint);
		scratch->path_mount = (uint64_t)parent + bpf_core_field_offset(struct mount, mnt);
		return parent == mount;
	}

	const unsigned char *name = BPF_CORE_READ(dentry, d_name.name);
	uint64_t used = message->names_bytes;

	opaque(used);
	if (used >= PATH_BYTES)
		return 1;

	long length = bpf_probe_read_kernel_str(message->names + used, NAME_BYTES, name);

	if (length <= 0)
		return 1;
	message->names_bytes = used + length;
	scratch->path_dentry = (uint64_t)BPF_CORE_READ(dentry, d_parent);
	return scratch->path_dentry == (uint64_t)dentry;
}

/* A file of an overlay is mapped through its layer's hidden mount, and keeps its own path apart. */
SHARED_INLINE void start_path(struct scratch *scratch, struct file *file)
{
	struct backing_file___6_7 *backing = (void *)file;
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);

	scratch->path_dentry = (uint64_t)dentry;
	scratch->path_mount = (uint64_t)BPF_CORE_READ(file, f_path.mnt);
	if (!bpf_core_field_exists(backing->user_path))
		return;

	struct mount *mount = mount_of(scratch->path_mount);

	if ((long)BPF_CORE_READ(mount, mnt_ns) == INTERNAL_MOUNT_NAMESPACE &&
	    BPF_CORE_READ(dentry, d_parent) != dentry) {
		scratch->path_dentry = (uint64_t)BPF_CORE_READ(backing, user_path.dentry);
		scratch->path_mount = (uint64_t)BPF_CORE_READ(backing, user_path.mnt);
	}
}

/* The path is only a hint, for a process that is gone: user space checks what it finds there. */
SHARED_INLINE bool announce_file(struct scratch *scratch, uint32_t id)
{
	struct file_message *message = &scratch->message.file;
	struct file *file = (void *)scratch->mapping.file;
	struct loop loop = { scratch };

	message->kind = MESSAGE_FILE;
	message->id = id;
	message->start = scratch->mapping.start;
	message->end = scratch->mapping.end;
	message->names_bytes = 0;
	read_process_hint(&message->process);
	bpf_probe_read_kernel_str(message->file_system, sizeof(message->file_system),
				  BPF_CORE_READ(file, f_inode, i_sb, s_type, name));
	start_path(scratch, file);
	bpf_loop(MAX_PATH_STEPS, path_step, &loop, 0);

	uint64_t used = message->names_bytes;

	opaque(used);
	return used <= sizeof(message->names) &&
	       send_message(message, offsetof(struct file_message, names) + used);
}

/* Fills scratch->file for the file of scratch->mapping. False if there is no room for it. */
VERIFIED_ONCE int identify_file(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct file *file = (void *)scratch->mapping.file;
	uint32_t tgid = bpf_get_current_task_btf()->tgid;
	struct file_identity identity;

	read_identity(BPF_CORE_READ(file, f_inode), &identity);

	struct file_entry *entry = bpf_map_lookup_elem(&files, &identity);

	if (!entry) {
		uint64_t seen = __sync_fetch_and_add(&fill.files_seen, 1);
		struct file_entry new = {
			.id = FILE_ID_VDSO + 1 + seen % (FRAME_MAX_FILE_ID - FILE_ID_VDSO),
		};
		bpf_map_update_elem(&files, &identity, &new, BPF_NOEXIST);
		entry = bpf_map_lookup_elem(&files, &identity);
		if (!entry)
			return false;
	}

	uint32_t state = entry->state;

	if (state == FILE_UNANNOUNCED || (state == FILE_NOT_FOUND && entry->announced_by != tgid)) {
		scratch->message.file.identity = identity;
		entry->announced_by = tgid;
		if (announce_file(scratch, entry->id))
			__sync_val_compare_and_swap(&entry->state, state, FILE_AWAITS_TABLE);
	}
	scratch->file = *entry;
	return true;
}

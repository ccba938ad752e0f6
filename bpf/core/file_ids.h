/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Gives each mapped file an id, and tells user space how to find a new one. */
#pragma once

#include "core/mappings.h"
#include "core/ring.h"

#define MAX_PATH_STEPS 256
#define INTERNAL_MOUNT_NAMESPACE (-22L)

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct file_identity);
	__type(value, struct file_entry);
} files SEC(".maps");

/* The file that is being looked up, and perhaps announced. */
struct file_lookup {
	struct file_entry new_entry;
	uint64_t dentry, mount; /* how far up its path has been followed */
	struct file_message message;
};

PER_CONTEXT(file_lookup)

SHARED_INLINE void read_inode(struct inode *inode, struct file_identity *identity,
			      struct file_version *version)
{
	struct inode___6_1 *old = (void *)inode;
	struct inode___6_7 *renamed = (void *)inode;
	struct inode___6_11 *split = (void *)inode;

	identity->super_block = (uint64_t)BPF_CORE_READ(inode, i_sb);
	identity->inode = BPF_CORE_READ(inode, i_ino);
	identity->generation = BPF_CORE_READ(inode, i_generation);
	version->size = BPF_CORE_READ(inode, i_size);
	if (bpf_core_field_exists(split->i_mtime_sec)) {
		version->modified_seconds = BPF_CORE_READ(split, i_mtime_sec);
		version->modified_ns = BPF_CORE_READ(split, i_mtime_nsec);
	} else if (bpf_core_field_exists(renamed->__i_mtime)) {
		version->modified_seconds = BPF_CORE_READ(renamed, __i_mtime.tv_sec);
		version->modified_ns = BPF_CORE_READ(renamed, __i_mtime.tv_nsec);
	} else {
		version->modified_seconds = BPF_CORE_READ(old, i_mtime.tv_sec);
		version->modified_ns = BPF_CORE_READ(old, i_mtime.tv_nsec);
	}
}

SHARED_INLINE struct mount *mount_of(uint64_t vfsmount)
{
	return (void *)(vfsmount - bpf_core_field_offset(struct mount, mnt));
}

/* Appends one name, or crosses one mount point. It ends at the process's root directory. */
static long path_step(uint32_t step, struct file_lookup **context)
{
	struct file_lookup *lookup = *context;
	struct file_message *message = &lookup->message;
	struct task_struct *task = bpf_get_current_task_btf();
	struct dentry *dentry = (void *)lookup->dentry;
	struct mount *mount = mount_of(lookup->mount);

	if (dentry == BPF_CORE_READ(task, fs, root.dentry) &&
	    lookup->mount == (uint64_t)BPF_CORE_READ(task, fs, root.mnt))
		return 1;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		struct mount *parent = BPF_CORE_READ(mount, mnt_parent);

		lookup->dentry = (uint64_t)BPF_CORE_READ(mount, mnt_mountpoint);
		lookup->mount = (uint64_t)parent + bpf_core_field_offset(struct mount, mnt);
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
	lookup->dentry = (uint64_t)BPF_CORE_READ(dentry, d_parent);
	return lookup->dentry == (uint64_t)dentry;
}

/* A file of an overlay is mapped through its layer's hidden mount, and keeps its own path apart. */
SHARED_INLINE void start_path(struct file_lookup *lookup, struct file *file)
{
	struct backing_file___6_7 *backing = (void *)file;
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);

	lookup->dentry = (uint64_t)dentry;
	lookup->mount = (uint64_t)BPF_CORE_READ(file, f_path.mnt);
	if (!bpf_core_field_exists(backing->user_path))
		return;

	struct mount *mount = mount_of(lookup->mount);

	if ((long)BPF_CORE_READ(mount, mnt_ns) == INTERNAL_MOUNT_NAMESPACE &&
	    BPF_CORE_READ(dentry, d_parent) != dentry) {
		lookup->dentry = (uint64_t)BPF_CORE_READ(backing, user_path.dentry);
		lookup->mount = (uint64_t)BPF_CORE_READ(backing, user_path.mnt);
	}
}

/* The path is only a hint, for a process that is gone: user space checks what it finds there. */
SHARED_INLINE bool announce_file(struct file_lookup *lookup, struct file *file, uint32_t id)
{
	struct file_message *message = &lookup->message;

	message->kind = MESSAGE_FILE;
	message->id = id;
	message->names_bytes = 0;
	read_process_hint(bpf_get_current_task_btf(), &message->process);
	bpf_probe_read_kernel_str(message->file_system, sizeof(message->file_system),
				  BPF_CORE_READ(file, f_inode, i_sb, s_type, name));
	start_path(lookup, file);
	bpf_loop(MAX_PATH_STEPS, path_step, &(struct file_lookup *){ lookup }, 0);

	uint64_t used = message->names_bytes;

	opaque(used);
	return used <= sizeof(message->names) &&
	       send_message(message, offsetof(struct file_message, names) + used);
}

/*
 * A program that was written over is another file. A data file, or the memory of a JIT compiler,
 * may change at every sample and stays the same one.
 */
SHARED_INLINE bool is_rewritten(const struct file_entry *entry, const struct file_version *now,
				uint64_t mapping_flags)
{
	const struct file_version *then = &entry->version;

	return (mapping_flags & (VM_EXEC | VM_SHARED)) == VM_EXEC &&
	       (then->size != now->size || then->modified_seconds != now->modified_seconds ||
		then->modified_ns != now->modified_ns);
}

SHARED_INLINE struct file_entry *find_or_add_entry(struct file_lookup *lookup, uint64_t flags)
{
	struct file_identity *identity = &lookup->message.identity;
	struct file_entry *entry = bpf_map_lookup_elem(&files, identity);

	if (entry && !is_rewritten(entry, &lookup->message.version, flags))
		return entry;

	uint64_t seen = __sync_fetch_and_add(&fill.files_seen, 1);

	lookup->new_entry.status.id =
		FILE_ID_VDSO_32 + 1 + seen % (FRAME_MAX_FILE_ID - FILE_ID_VDSO_32);
	lookup->new_entry.version = lookup->message.version;
	bpf_map_update_elem(&files, identity, &lookup->new_entry, entry ? BPF_ANY : BPF_NOEXIST);
	return bpf_map_lookup_elem(&files, identity);
}

/* Fills in what is known of the mapping's file. False if the table has no room for it. */
VERIFIED_ONCE int identify_file(uint32_t context, struct mapping *mapping,
				struct file_status *status)
{
	struct file_lookup *lookup = file_lookup_of(context);

	if (!lookup || !mapping || !status)
		return false;

	struct file *file = (void *)mapping->file;

	read_inode(BPF_CORE_READ(file, f_inode), &lookup->message.identity,
		   &lookup->message.version);

	struct file_entry *entry = find_or_add_entry(lookup, mapping->flags);

	if (!entry)
		return false;

	uint32_t state = entry->status.state, tgid = bpf_get_current_task_btf()->tgid;

	if (state == FILE_UNANNOUNCED || (state == FILE_NOT_FOUND && entry->announced_by != tgid)) {
		lookup->message.start = mapping->start;
		lookup->message.end = mapping->end;
		entry->announced_by = tgid;
		if (announce_file(lookup, file, entry->status.id))
			__sync_val_compare_and_swap(&entry->status.state_word, state,
						    FILE_AWAITS_TABLE);
	}
	*status = entry->status;
	return true;
}

/* The whole entry of the file that identify_file was last given in this context, or NULL. */
SHARED_INLINE struct file_entry *last_identified_file(uint32_t context)
{
	struct file_lookup *lookup = file_lookup_of(context);

	return lookup ? bpf_map_lookup_elem(&files, &lookup->message.identity) : NULL;
}

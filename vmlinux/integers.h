/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's names for integers, which libbpf's headers use too. */
#pragma once

/* Tells libbpf that registers have the kernel's names. */
#define __VMLINUX_H__

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

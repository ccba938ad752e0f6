# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel 6.1-amd 6.12-amd
# Precise samples whose IP is not the interrupt's, in a program without frame pointers.

standin_with_levels burst=1
read -r address _ < <(grep -m 1 ' __x64_sys_getppid$' /proc/kallsyms)
profile skid mem -o skid.folded -- standin_skid "$address"

# shellcheck shell=bash
# guests: 6.1-intel 6.12-amd
standin_with_levels

read -r address _ < <(grep -m 1 ' init_task$' /proc/kallsyms)
profile names mem --by data,field -o names.csv -- \
	standin_data objects "$(printf 0x%x $((0x$address + 16)))"

parts=(adjacent padded shared small)
[[ $GUEST == *-intel ]] || parts+=(private)
profile lines mem --heap --by cacheline,data -o lines.txt -o lines.csv -- standin_data "${parts[@]}"

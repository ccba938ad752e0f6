# shellcheck shell=bash
# guests: 6.1-intel 6.12-amd
if [[ $GUEST == *intel ]]; then standin intel; else standin ibs; fi

echo op,ip,address,data_src,weight >rows.csv
grep -m 1 ' init_task$' /proc/kallsyms | while read -r address _; do
	printf 'load,0,0x%x,0x10268100142,200\n' $((0x$address + 16)){,,}
done >>rows.csv

profile names mem --by data,field -o names.csv -- sh -c 'standin_data objects; standin_feed rows.csv'
profile lines mem --heap --by cacheline,data -o lines.txt -o lines.csv -- \
	standin_data adjacent padded shared small

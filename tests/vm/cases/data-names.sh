# shellcheck shell=bash
# guests: 6.1-intel 6.12-amd
if [[ $GUEST == *intel ]]; then standin intel; else standin ibs; fi

profile names mem --by data,field -o names.csv -- standin_data objects
profile lines mem --heap --by cacheline,data -o lines.txt -o lines.csv -- \
	standin_data adjacent padded shared small

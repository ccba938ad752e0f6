# shellcheck shell=bash
# guests: 6.12-ppc64le
# What mem takes by itself on each POWER, and whose counts a prefetch enters on POWER8.

make_rows power >rows.csv
for kind in power9 power8; do
	standin $kind
	profile $kind mem --by level -o $kind.csv -- standin_feed rows.csv
done

# As many prefetches from L2 and from local memory as there are loads.
{
	echo op,ip,address,data_src,weight
	for _ in {1..500}; do
		printf 'any,0,0x1000,%s,0\n' 0x400200442 0x400200448 0x201042 0x201048
	done
} >rows.csv
profile named mem -e PM_DATA_FROM_L2,PM_DATA_ALL_FROM_LMEM --by level -o named.csv -- standin_feed rows.csv
profile raw mem -e r1c042,PM_DATA_ALL_FROM_LMEM --by level -o raw.csv -- standin_feed rows.csv

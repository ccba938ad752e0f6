# shellcheck shell=bash
# guests: 6.1-arm64 6.12-arm64 6.12-ppc64le
# Names of data, from known numbers of page faults.

# faults NAME ARGUMENT...
faults() {
	mkdir "$1"
	profile "$1" mem --source faults -c 1 --by data -o "$1/rows.csv" "${@:2}"
}

faults pages -o pages.pb.gz --by data,page -- sh -c 'data_pages /tmp/mapped; true'
faults own -- data_thread_local
faults library -- sh -c 'data_thread_local_global-dynamic; data_thread_local_initial-exec'
faults heap --heap -- data_heap
perf record -q -e page-faults -c 1 -d -o pages.data -- data_pages /tmp/mapped
awk '$1 == "KernelPageSize:" { print $2 * 1024; exit }' /proc/self/smaps >page_bytes

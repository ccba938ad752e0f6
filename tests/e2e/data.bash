# shellcheck shell=bash
# Holds rows.csv against the page faults that the workloads data_pages and data_heap take.

# assert_rows REGEX COUNT [SLACK]: the rows whose first cell is that have so many samples. The
# slack is for faults that the runtime adds.
assert_rows() {
	local sum
	sum=$(PATTERN="^$1\$" awk -F, 'NR == 1 { while ($++column != "samples"); }
		$1 ~ ENVIRON["PATTERN"] { sum += $column } END { print sum + 0 }' rows.csv)
	assert_between "$sum" "$2" $(($2 + ${3:-0})) || fail "for $1 in: $(head -n 15 rows.csv)"
}

# assert_site FUNCTION KIND COUNT [SLACK]
assert_site() {
	assert_rows "$1( data_[a-z]+[.]cc?:[0-9]+)? [(]$2[)]" "${@:3}"
}

# assert_named_pages FILE: all of data_pages that has a name of its own, whatever the size of a page.
assert_named_pages() {
	assert_rows zeroed 126
	assert_rows filled 38
	assert_rows table 298
	assert_site make_records heap 900 1
	assert_site map_first mmap 110
	assert_site map_second mmap 130
	assert_site map_inside mmap 50
	assert_site map_to_grow mmap 170
	assert_site map_for_child mmap 90
	assert_site map_shared shared 45
	assert_rows "$1 [(]file[)]" 55
	assert_rows 'helper [(]stack[)]' 78 6
	assert_rows 'data_pages.* [(]stack[)]' 78 30
}

assert_pages() {
	assert_named_pages "$PWD/mapped"
	assert_rows '[[]heap[]]' 28 8
}

assert_blocks() {
	assert_site by_malloc heap 100 5
	assert_site by_malloc_again heap 200 5
	assert_site by_calloc heap 300 5
	assert_site by_realloc heap 400 8
	assert_site by_aligned_alloc heap 500 5
	assert_site by_posix_memalign heap 600 5
}

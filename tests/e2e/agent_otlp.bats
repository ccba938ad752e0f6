#!/usr/bin/env bats
# OTLP: what the agent sends, what -f otlp writes, and what report reads.

load helpers
load agent

setup() {
	agent_setup
	require_schemas
}

teardown() {
	agent_teardown
}

otlp_tool() {
	"$SCHEMA_PYTHON" -B "$ROOT/tests/consumers/otlp_tool.py" "$@"
}

all_are_sent() {
	! compgen -G 'kept/*.unsent' && ! compgen -G 'kept/mem/*.unsent'
}

# The next agent sends what this one had no time for, and has no samples of its own.
finish_sending() {
	stop_agent
	start_agent --dir kept -i 600 --otlp "$RECEIVER" "$@"
	wait_until all_are_sent >/dev/null
	stop_agent
}

@test "what is sent decodes with protoc, and is the saved windows, sample for sample" {
	start_otlp_receiver
	echo sesame >credentials
	local options=(--mem --source faults --push-credentials credentials --push-tenant team-1)
	start_agent --dir kept -i 0.3 --otlp "$RECEIVER/" --off-cpu --label zone=a "${options[@]}"
	fault 300
	next_window
	in_cgroup "$CGROUP" sh -c "sleep 0.1; $WORKLOADS/touch_pages 200"
	finish_sending "${options[@]}"
	received 'all(.status == 200 and .authorization == "Bearer sesame" and .tenant == "team-1")' ||
		fail "$(jq .problem receiver/requests)"
	otlp_tool compare receiver/*.otlp kept/*.pb.gz kept/mem/*.pb.gz
	received '[.[].profiles[] | "\(.type) \(.period_type)"] | unique == ["off_cpu/nanoseconds off_cpu/nanoseconds",
		"samples/count mem_faults/count", "samples/count off_cpu/nanoseconds", "samples/count page_faults/count"]'
	received "[.[].profiles[].resource] | any(.[\"process.executable.name\"] == \"sleep\") and
		all(.[\"host.name\"] == \"$HOSTNAME\" and .[\"os.type\"] == \"linux\" and .zone == \"a\" and
		.[\"host.arch\"] == \"$(dpkg --print-architecture)\" and .[\"process.pid\"] > 1)"
}

@test "windows outlast an outage and a restart, and a large one goes in parts" {
	start_otlp_receiver
	echo 503 >receiver/status
	start_agent --dir kept -i 0.2 --otlp "$RECEIVER"
	fault 100
	wait_until grep -q 'answered 503 as it was told; windows wait' log
	stop_agent
	echo down >receiver/status
	start_agent --dir kept -i 600 --otlp "$RECEIVER"
	in_cgroup "$CGROUP" "${MANY_STACKS[@]}" 17000
	wait_until grep -q 'cannot push to .*/v1development/profiles' log
	stop_agent
	rm receiver/status
	start_agent --dir kept -i 600 --otlp "$RECEIVER"
	wait_until all_are_sent >/dev/null
	diff <("$HOTMAP" report kept | sort) <("$HOTMAP" report receiver/*.otlp | sort) >differences
	received 'map(select(.status == 200) | [.profiles[].samples] | add) | add > 17100 and max < 16000'
}

@test "a success that rejects profiles is told and counted, and a 400 is not sent again" {
	start_otlp_receiver
	echo warning >receiver/status
	start_agent --dir kept -i 0.2 --otlp "$RECEIVER"
	fault 10
	wait_until grep -q 'warns: over the quota' log
	[[ $(metric 'pushes_total.outcome="rejected"') == 0 ]]
	echo partial >receiver/status
	fault 10
	wait_until metric_reaches 'pushes_total.outcome="rejected"' 1
	grep -q 'refused part of a window: over the quota' log
	echo 400 >receiver/status
	fault 10
	wait_until grep -q 'refused a window: 400 as it was told' log
	[[ $(metric 'pushes_total.outcome="retried"') == 0 ]]
	echo 404 >receiver/status
	fault 10
	wait_until grep -q 'answered 404 .*service.profilesSupport' log
}

@test "--otlp refuses what cannot work" {
	run -2 "$HOTMAP" agent -G "$CGROUP" --otlp 127.0.0.1:1
	assert_contains "$output" "--otlp needs a URL such as"
	run -2 "$HOTMAP" agent -G "$CGROUP" --otlp http://127.0.0.1:1 --push http://127.0.0.1:1
	assert_contains "$output" "one server"
}

@test "-f otlp writes a run as CPU time, and report shows the same of it" {
	"$HOTMAP" record -e cpu-clock -F 999 -o run.otlp -o run.pb.gz -o run.folded --stats live.json -- \
		"$WORKLOADS/split" 0.2
	otlp_tool compare run.otlp run.pb.gz
	gzip <run.otlp | "$HOTMAP" report - --stats again.json | diff - run.folded
	diff live.json again.json
	cat run.otlp run.otlp >twice.otlp
	run -1 "$HOTMAP" report twice.otlp
	assert_contains "$output" "several OTLP requests joined"
	head -c -9 run.otlp >cut.otlp
	run -1 "$HOTMAP" report cut.otlp
	assert_contains "$output" "OTLP data is damaged"
}

@test "report reads another tool's request: timestamps, keys in the dictionary, and types of frames" {
	otlp_tool encode >other.otlp <<-'END'
		resource_profiles {
		  resource { attributes { key_strindex: 7 value { string_value_strindex: 8 } } }
		  scope_profiles {
		    profiles {
		      sample_type { type_strindex: 1 unit_strindex: 2 }
		      period_type { type_strindex: 3 unit_strindex: 4 } period: 50000000
		      samples { stack_index: 1 timestamps_unix_nano: [1, 2, 3] }
		      samples { stack_index: 2 attribute_indices: 3 timestamps_unix_nano: 4 }
		    }
		    profiles {
		      sample_type { type_strindex: 12 unit_strindex: 4 }
		      samples { stack_index: 1 values: [700, 50] timestamps_unix_nano: [5, 6] }
		    }
		  }
		}
		dictionary {
		  string_table: ["", "samples", "count", "cpu", "nanoseconds", "handle", "vfs_read", "service.name",
		    "shop", "profile.frame.type", "/lib/libc.so.6", "thread.name", "off_cpu"]
		  mapping_table: [{}, { memory_start: 4096 memory_limit: 8192 filename_strindex: 10 }]
		  function_table: [{}, { name_strindex: 5 }, { system_name_strindex: 6 }]
		  attribute_table: [{}, { key_strindex: 9 value { string_value: "cpython" } },
		    { key_strindex: 9 value { string_value: "kernel" } }, { key_strindex: 11 value { string_value: "worker" } }]
		  location_table: [{}, { lines { function_index: 1 line: 7 } attribute_indices: 1 },
		    { lines { function_index: 2 } attribute_indices: 2 }, { mapping_index: 1 address: 5000 }]
		  stack_table: [{}, { location_indices: [2, 3, 1] }, { location_indices: 1 }]
		}
	END
	diff <("$HOTMAP" report -e cpu --weight other.otlp) - <<-'END'
		shop;handle_[j];[libc.so.6];vfs_read_[k] 150000000
		worker;handle_[j] 50000000
	END
	[[ $("$HOTMAP" report -e off_cpu --weight other.otlp) == *'vfs_read_[k] 750' ]]
}

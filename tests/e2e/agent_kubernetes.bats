#!/usr/bin/env bats
# The DaemonSet, and the names of pods. The node's folders are made here, and mounted for hotmap alone.
# shellcheck disable=SC2034 # stop_agent reads AGENT

load helpers
load agent

MANIFEST=$ROOT/packaging/kubernetes/daemonset.yaml

setup() {
	agent_setup
	require_schemas
}

teardown() {
	agent_teardown
}

check_manifest() {
	"$SCHEMA_PYTHON" -B "$ROOT/tests/consumers/check_manifest.py" "$1"
}

@test "the manifest fits Kubernetes' schema, and its parts fit each other" {
	check_manifest "$MANIFEST" >manifest.json
	jq -e '.[0].metadata.name == .[1].metadata.namespace and (.[1].spec |
		.selector.matchLabels == .template.metadata.labels and (.template.spec |
		[.volumes[].name] == [.containers[0].volumeMounts[].name]))' manifest.json
	run -1 check_manifest <(sed 's/hostPID/hostPid/' "$MANIFEST")
	assert_contains "$output" "has no field hostPid"
}

# add_pod N PATH: a pod of the namespace shop, in a cgroup where UID and ID stand for its own. It
# takes N thousand faults.
add_pod() {
	local uid=0f3c1a2b-4d5e-6f70-8192-a3b4c5d6e7f$1 id path
	id=$(sha256sum <<<"$1" | cut -c-64)
	path=${2//-podUID.slice/-pod${uid//-/_}.slice}
	path=${path//UID/$uid}
	path=$CGROUP/${path//ID/$id}
	mkdir -p "$path" "log/pods/shop_cart-7d9f-$1_$uid/app-$1"
	ln -s "/var/log/pods/shop_cart-7d9f-$1_$uid/app-$1/0.log" "log/containers/cart-7d9f-$1_shop_app-$1-$id.log"
	fault "$1"000 "$path"
}

# The manifest's arguments and capabilities, in a cgroup namespace of its own as a container has.
start_as_in_the_daemonset() {
	local container='.[1].spec.template.spec.containers[0]' arguments capabilities
	check_manifest "$MANIFEST" >manifest.json
	mapfile -t arguments < <(jq -r "$container.args[]" manifest.json |
		sed -e 's|=/var/lib/hotmap|=kept|; s|=/etc/hotmap/|=|; s|=0.0.0.0:.*|=127.0.0.1:0|' -e 's|[$](NODE_NAME)|node-1|')
	capabilities=$(jq -r "$container.securityContext.capabilities.add | map(\",+\" + ascii_downcase) | add" manifest.json)
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || capabilities+=,+sys_admin
	echo sesame >token
	echo 'header = "Authorization: Bearer sesame"' >.curlrc
	: >notices
	background unshare -mC sh -c 'mount --bind log /var/log && exec "$@"' sh \
		setpriv --bounding-set "-all$capabilities" --inh-caps -all \
		"$HOTMAP" "${arguments[@]}" -G "$CGROUP" -e page-faults -c 1 --source faults -i 0.2 "$@" 2>notices
	AGENT=$PID
	wait_until grep -q serving notices || fail "$(<notices)"
	URL=$(grep -om1 'http://[0-9.:]*' <(grep serving notices))
}

@test "pods of containerd and CRI-O, under both cgroup drivers, have their names everywhere" {
	mkdir -p log/pods log/containers
	start_otlp_receiver
	start_as_in_the_daemonset --otlp "$RECEIVER"
	add_pod 1 kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podUID.slice/cri-containerd-ID.scope
	add_pod 2 kubepods/besteffort/podUID/ID
	add_pod 3 kubepods.slice/kubepods-podUID.slice/crio-ID.scope/container
	add_pod 4 kubepods/burstable/podUID/crio-ID
	add_pod 5 system.slice/containerd.service/kubepods-besteffort-podUID.slice:cri-containerd:ID
	fault 6000
	next_window 4
	rm -r log/*/*
	wait_until received '[.[].profiles[] | select(.period_type == "page_faults/count").samples] | add >= 21000'
	curl -sS "$URL/metrics" >metrics.txt
	stop_agent
	"$HOTMAP" report kept -o all.pb.gz
	local n
	for n in 1 2 3 4 5; do
		assert_between "$(grep "^hotmap_samples_total{profile=\"stacks\".*namespace=\"shop\",pod=\"cart-7d9f-$n\",container=\"app-$n\"}" metrics.txt |
			cut -d' ' -f2)" "$n"000 "$n"400
		"$CONSUMERS/pprof" -top -symbolize=none -tagfocus="pod=cart-7d9f-$n" all.pb.gz | grep -E "^ +${n}000 .* touch$"
		received "[.[].profiles[] | select(.period_type == \"page_faults/count\" and (.resource |
			.[\"k8s.pod.name\"] == \"cart-7d9f-$n\" and .[\"k8s.namespace.name\"] == \"shop\" and
			.[\"k8s.container.name\"] == \"app-$n\" and .[\"service.name\"] == \"app-$n\" and
			(.[\"k8s.pod.uid\"] | endswith(\"-a3b4c5d6e7f$n\")) and .[\"host.name\"] == \"node-1\" and
			.[\"container.id\"] == \"$(sha256sum <<<$n | cut -c-64)\")).samples] | add / 1000 | floor == $n"
	done
}

@test "a pod whose node's folders are not mounted gets a notice with the cure" {
	local pod=$CGROUP/kubepods/pod0f3c1a2b-4d5e-6f70-8192-a3b4c5d6e7f8
	mkdir -p "$pod" log
	run -0 in_cgroup "$pod" unshare -m sh -c 'mount --bind log /var/log && exec "$@"' sh \
		"$HOTMAP" record -e page-faults -c 1 -- true
	assert_contains "$output" "mount it and /var/log/containers from the node"
}

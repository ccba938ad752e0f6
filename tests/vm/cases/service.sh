# shellcheck shell=bash
# guests: 6.1-intel
# The shipped unit under the real systemd, which is process 1 of namespaces of its own. As on
# any Debian, perf_event_paranoid is 3, and the drop-in for that is there.
shipped=$ROOT/packaging/systemd
mount -t tmpfs tmpfs /var/lib
mount -t tmpfs -o mode=755 tmpfs /opt
mount -t tmpfs -o mode=755 tmpfs /home
mkdir -p /opt/{etc,units/{hotmap.,}service.d} /home/other
busybox ip link set lo up

systemd-sysusers --root=/opt - <"$shipped/sysusers.conf"
for file in passwd group; do
	cat "/etc/$file" >>"/opt/etc/$file"
	mount --bind "/opt/etc/$file" "/etc/$file"
done

cp "$ROOT/build/hotmap" /opt
sed 's|@BINDIR@|/opt|' "$shipped/hotmap.service.in" >/opt/units/hotmap.service
echo 3 >/proc/sys/kernel/perf_event_paranoid
cp "$shipped/paranoid.conf" /opt/units/hotmap.service.d

cp "$ROOT/build/workloads/split" /home/other
chown -R 4242 /home/other
chmod -R go= /home/other

cat >/opt/work <<END
set -e
wait_for_metric() {
	until busybox wget -qO $PWD/metrics.txt http://127.0.0.1:9470/metrics 2>/dev/null &&
		[[ \$(<$PWD/metrics.txt) == *\$1* ]]; do
		[[ -d /sys/fs/cgroup/system.slice/hotmap.service ]]
		read -rt 2 <>/run/silent || true
	done
}
wait_for_metric hotmap_agent_info
# In a new process, whose clock does not count the slow start of setpriv.
LC_ALL=C setpriv --reuid 4242 --regid 4242 --clear-groups sh -c '/home/other/split 5; exit'
wait_for_metric work.service
END
cd /opt/units || exit
echo '[Unit]' | tee {sysinit,basic,shutdown,umount,final}.target >/dev/null
printf '[Service]\nStandardOutput=append:%s/services.log\n' "$OLDPWD" >service.d/log.conf
printf '[Unit]\nDefaultDependencies=no\nAfter=shutdown.target\nRequires=shutdown.target
SuccessAction=exit-force\n[Service]\nType=oneshot\nExecStart=true\n' >leave.service
printf '[Unit]\nWants=hotmap.service\nAfter=hotmap.service\nOnSuccess=leave.service
OnFailure=leave.service\n[Service]\nSlice=work.slice\nType=oneshot\nExecStart=bash /opt/work\n' >work.service
printf '[Unit]\nWants=work.slice\nAfter=work.slice\n[Service]
Environment="HOTMAP_OPTIONS=--mem --listen 127.0.0.1:9470 -G work.slice -F 19 -i 2"\n' \
	>hotmap.service.d/options.conf
cd "$OLDPWD" || exit

container=test SYSTEMD_UNIT_PATH=/opt/units SYSTEMD_GENERATOR_PATH=/nonexistent \
	unshare --pid --fork --mount-proc --cgroup sh -c 'umount /sys/fs/cgroup &&
		mount -t cgroup2 cgroup2 /sys/fs/cgroup &&
		exec /lib/systemd/systemd --unit=work.service --log-target=console --show-status=no'
cat services.log

hotmap report /var/lib/hotmap --by cgroup -o stacks.folded
hotmap report /var/lib/hotmap/mem --by function -o memory.csv

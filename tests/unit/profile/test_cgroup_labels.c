#include <glib.h>

#include "base/text.h"
#include "profile/cgroup_labels.h"
#include "support/test.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "5d1c7b0e-3f2a-4c6d-9e8f-0a1b2c3d4e5f"

static void paths_of_each_runtime_give_their_labels(void **state)
{
	static const char *const known[][4] = {
		{ "/", "", "", "" },
		{ "/system.slice/nginx.service", "nginx.service", "", "" },
		{ "/user.slice/user@1000.service/app.slice/run-1.scope", "run-1.scope", "", "" },
		{ "/system.slice/docker-" ID ".scope", "", ID, "" },
		{ "/docker/" ID, "", ID, "" },
		{ "/machine.slice/libpod-" ID ".scope/container", "", ID, "" },
		{ "/kubepods/burstable/pod" POD "/" ID, "", ID, POD },
		{ "/kubepods.slice/kubepods-pod5d1c7b0e_3f2a_4c6d_9e8f_0a1b2c3d4e5f.slice/crio-" ID
		  ".scope",
		  "", ID, POD },
		{ "/system.slice/containerd.service/kubepods-besteffort-pod" POD
		  ".slice:cri-containerd:" ID,
		  "containerd.service", ID, POD },
		{ "/podcasts/" ID "0", "", "", "" },
	};

	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++) {
		struct cgroup_labels labels = cgroup_labels_of(known[i][0]);

		assert_string_equal(labels.unit, known[i][1]);
		assert_string_equal(labels.container_id, known[i][2]);
		assert_string_equal(labels.pod_uid, known[i][3]);
	}
}

/* Prometheus refuses a whole scrape for one label that is not UTF-8. */
static void a_name_that_grew_when_it_was_made_printable_is_not_cut(void **state)
{
	g_autofree char *bytes = g_strnfill(100, '\xff');
	g_autofree char *raw = g_strconcat("/user@1.service/a", bytes, ".scope", NULL);
	g_autofree char *path = text_printable(raw);
	struct cgroup_labels labels = cgroup_labels_of(path);

	assert_string_equal(labels.unit, "user@1.service");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_of_each_runtime_give_their_labels),
		cmocka_unit_test(a_name_that_grew_when_it_was_made_printable_is_not_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

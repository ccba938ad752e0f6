#include <glib/gstdio.h>

#include "live/pods.h"
#include "support/test.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define UID "5d1c7b0e-3f2a-4c6d-9e8f-0a1b2c3d4e5f"
#define STATIC_UID "33d556edd3ae8ef21980288cef77ae8b"
#define POD_CGROUP "/kubepods/pod" UID

struct node {
	char *folder;
	GPtrArray *entries;
	struct pods *pods;
};

static void add_entry(struct node *node, const char *name)
{
	char *path = g_build_filename(node->folder, name, NULL);

	assert_int_equal(g_mkdir(path, 0700), 0);
	g_ptr_array_add(node->entries, path);
}

static void remove_last_entry(struct node *node)
{
	g_autofree char *path = g_ptr_array_steal_index(node->entries, node->entries->len - 1);

	assert_int_equal(g_rmdir(path), 0);
}

static int make_node(void **state)
{
	struct node *node = *state = g_new(struct node, 1);

	node->folder = g_dir_make_tmp(NULL, NULL);
	node->entries = g_ptr_array_new();
	add_entry(node, "pods");
	add_entry(node, "containers");
	node->pods = pods_create(node->folder);
	return 0;
}

static int remove_node(void **state)
{
	g_autofree struct node *node = *state;

	while (node->entries->len)
		remove_last_entry(node);
	g_rmdir(node->folder);
	g_free(node->folder);
	g_ptr_array_unref(node->entries);
	pods_destroy(node->pods);
	return 0;
}

static void assert_named(struct node *node, const char *cgroup, const char *expected)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	struct sample_key key = { profile_task(profile, &(struct task){ .cgroup = cgroup }) };

	profile_add(profile, &key, &(struct sample_values){ 1 });
	pods_name(node->pods, profile);

	const struct task *task = profile_sample(profile, 0)->key.task;
	g_autofree char *names = g_strdup_printf("%s/%s/%s", task->pod_namespace ?: "",
						 task->pod ?: "", task->container ?: "");

	assert_string_equal(names, expected);
}

static void names_come_as_the_kubelet_makes_its_entries_and_outlast_them(void **state)
{
	assert_named(*state, POD_CGROUP "/" ID, "//");
	add_entry(*state, "pods/shop_cart.v2-0_" UID);
	assert_named(*state, POD_CGROUP "/" ID, "shop/cart.v2-0/");
	add_entry(*state, "containers/cart.v2-0_shop_side-car-" ID ".log");
	assert_named(*state, POD_CGROUP "/" ID, "shop/cart.v2-0/side-car");
	remove_last_entry(*state);
	remove_last_entry(*state);
	/* The sandbox has no link, so it has the folders listed again. */
	assert_named(*state, POD_CGROUP "/" OTHER_ID, "shop/cart.v2-0/");
	assert_named(*state, POD_CGROUP "/" ID, "shop/cart.v2-0/side-car");
	assert_named(*state, "/docker/" ID, "//");
}

static void a_static_pod_has_a_hash_for_its_uid(void **state)
{
	add_entry(*state, "pods/kube-system_etcd-node_" STATIC_UID);
	assert_named(*state, "/kubepods.slice/kubepods-pod" STATIC_UID ".slice",
		     "kube-system/etcd-node/");
}

static void a_link_that_was_cut_is_enough(void **state)
{
	add_entry(*state, "containers/cart_shop_app-0123456789abcdef0123.log");
	assert_named(*state, POD_CGROUP "/" ID, "shop/cart/app");
}

static void a_cgroup_named_after_a_container_of_another_pod_stays_in_its_own(void **state)
{
	add_entry(*state, "pods/shop_cart_" UID);
	add_entry(*state, "containers/vault_bank_app-" OTHER_ID ".log");
	assert_named(*state, POD_CGROUP "/" ID "/" OTHER_ID, "shop/cart/");
}

#define ON_NODE(test) cmocka_unit_test_setup_teardown(test, make_node, remove_node)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_NODE(names_come_as_the_kubelet_makes_its_entries_and_outlast_them),
		ON_NODE(a_static_pod_has_a_hash_for_its_uid),
		ON_NODE(a_link_that_was_cut_is_enough),
		ON_NODE(a_cgroup_named_after_a_container_of_another_pod_stays_in_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

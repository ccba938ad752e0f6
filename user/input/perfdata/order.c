#include "input/perfdata/order.h"

#include "base/quantity.h"

/* For a file that marks no rounds. Past it the older half goes on. */
#define MAX_HELD_BYTES (256 * MIB)

struct held_record {
	uint64_t time;
	struct perf_event_header header;
	uint8_t body[];
};

void record_order_init(struct record_order *order,
		       void (*deliver)(const struct record *record, void *context), void *context)
{
	*order = (struct record_order){ deliver, context, g_ptr_array_new_with_free_func(g_free) };
}

void record_order_deinit(struct record_order *order)
{
	g_ptr_array_unref(order->held);
}

static int compare_times(const void *one_item, const void *other_item)
{
	const struct held_record *const *one = one_item, *const *other = other_item;

	return ((*one)->time > (*other)->time) - ((*one)->time < (*other)->time);
}

/* GLib's sort is stable, so records of one time keep their order. */
static void deliver_oldest(struct record_order *order, uint64_t up_to_time, guint most)
{
	guint count = 0;

	g_ptr_array_sort(order->held, compare_times);
	for (; count < most; count++) {
		const struct held_record *held = order->held->pdata[count];

		if (held->time > up_to_time)
			break;
		order->deliver(
			&(struct record){
				held->header,
				cursor_over(held->body, held->header.size - sizeof(held->header)) },
			order->context);
		order->held_bytes -= sizeof(*held) + held->header.size;
	}
	g_ptr_array_remove_range(order->held, 0, count);
}

void record_order_add(struct record_order *order, const struct record *record, uint64_t time)
{
	if (!time || time == UINT64_MAX) {
		order->deliver(record, order->context);
		return;
	}

	struct held_record *held = g_malloc(sizeof(*held) + record->body.left);

	*held = (struct held_record){ time, record->header };
	memcpy(held->body, record->body.at, record->body.left);
	g_ptr_array_add(order->held, held);
	order->held_bytes += sizeof(*held) + held->header.size;
	order->latest_time = MAX(order->latest_time, time);
	if (order->held_bytes > MAX_HELD_BYTES)
		deliver_oldest(order, UINT64_MAX, order->held->len / 2);
}

void record_order_end_round(struct record_order *order)
{
	record_order_deliver(order, order->safe_time);
	order->safe_time = order->latest_time;
}

void record_order_flush(struct record_order *order)
{
	record_order_deliver(order, UINT64_MAX);
}

void record_order_deliver(struct record_order *order, uint64_t up_to_time)
{
	deliver_oldest(order, up_to_time, order->held->len);
}

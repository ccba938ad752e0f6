/* What `make demo` profiles for its memory table: a list, a large table and a small one. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define ORDERS (1 << 21)
#define PRODUCTS (1 << 25)
#define REGIONS 1024
#define BATCH 20000

struct order {
	struct order *next;
	uint32_t product;
	uint32_t region;
	char note[48];
};

static uint32_t stock[PRODUCTS];
static uint32_t tax_percent[REGIONS];

static struct order *load_orders(void)
{
	struct order *orders = calloc(ORDERS, sizeof(*orders));

	if (!orders)
		exit(1);
	for (uint32_t i = 0; i < ORDERS; i++)
		orders[i] = (struct order){ &orders[(i * 1664525 + 1013904223) % ORDERS],
					    i * 2654435761 % PRODUCTS, i % REGIONS };
	return orders;
}

static __attribute__((noinline)) struct order *skip_orders(struct order *order)
{
	for (int i = 0; i < BATCH; i++)
		order = order->next;
	return order;
}

static __attribute__((noinline)) void restock(uint32_t product)
{
	for (int i = 0; i < 10 * BATCH; i++) {
		product = product * 1664525 + 1013904223;
		stock[product % PRODUCTS]++;
	}
}

static __attribute__((noinline)) uint32_t add_tax(uint32_t total)
{
	for (int i = 0; i < 25 * BATCH; i++)
		total += tax_percent[total % REGIONS];
	return total;
}

int main(void)
{
	struct order *orders = load_orders(), *order = orders;
	uint32_t total = 0;

	for (int i = 0; i < REGIONS; i++)
		tax_percent[i] = 5 + i % 17;
	for (clock_t end = clock() + 2 * CLOCKS_PER_SEC; clock() < end;) {
		order = skip_orders(order);
		restock(order->product);
		total += add_tax(order->region) + stock[order->product];
	}
	free(orders);
	return total == 0;
}

/* The program of docs/walkthrough.md. Build it with -DFIXED for the fast one. */
#include <stdio.h>
#include <stdlib.h>

#define ORDERS 2000000

struct details {
	char customer[80];
	char address[144];
};

#ifndef FIXED
struct order {
	long price;
	struct details details;
	long quantity;
	int is_open;
};
#else
struct order {
	long price;
	long quantity;
	int is_open;
	struct details *details;
};
#endif

static __attribute__((noinline)) struct order *load_orders(void)
{
	struct order *orders = calloc(ORDERS, sizeof(*orders));

	for (long i = 0; orders && i < ORDERS; i++) {
		orders[i].price = i % 1000;
		orders[i].quantity = i % 7;
		orders[i].is_open = i % 16 != 0;
	}
	return orders;
}

static __attribute__((noinline)) long open_value(const struct order *orders, long least_price)
{
	long sum = 0;

	for (long i = 0; i < ORDERS; i++)
		if (orders[i].is_open && orders[i].price >= least_price)
			sum += orders[i].price * orders[i].quantity;
	return sum;
}

int main(int argc, char **argv)
{
	long queries = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
	struct order *orders = load_orders();
	long total = 0;

	for (long least_price = 0; orders && least_price < queries; least_price++)
		total += open_value(orders, least_price);
	printf("%ld\n", total);
	return !orders;
}

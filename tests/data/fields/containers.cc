// Loops over the standard containers, whose nodes DWARF describes only as raw storage.
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

struct Order {
	long id;
	long price;
};

#define LOOP extern "C" __attribute__((noinline)) long

LOOP sum_hash_map(const std::unordered_map<long, Order> &orders)
{
	long sum = 0;

	for (const auto &[key, order] : orders)
		sum += key * order.price;
	return sum;
}

LOOP find_in_hash_map(const std::unordered_map<long, Order> &orders, long key)
{
	auto found = orders.find(key);

	return found == orders.end() ? 0 : found->second.price;
}

LOOP find_in_map(const std::map<long, Order> &orders, long key)
{
	auto found = orders.find(key);

	return found == orders.end() ? 0 : found->second.price;
}

LOOP sum_list(const std::list<Order> &orders)
{
	long sum = 0;

	for (const Order &order : orders)
		sum += order.price;
	return sum;
}

LOOP sum_vector(const std::vector<Order> &orders)
{
	long sum = 0;

	for (const Order &order : orders)
		sum += order.price;
	return sum;
}

LOOP sum_owned(const std::vector<std::unique_ptr<Order>> &orders)
{
	long sum = 0;

	for (const auto &order : orders)
		sum += order->price;
	return sum;
}

int main(int count, char **arguments)
{
	std::unordered_map<long, Order> hash_map;
	std::map<long, Order> map;
	std::list<Order> list;
	std::vector<Order> vector;
	std::vector<std::unique_ptr<Order>> owned;
	long size = count > 1 ? atol(arguments[1]) : 1, sum = 0;

	for (long i = 0; i < size; i++) {
		long key = random() % size;

		hash_map[key] = map[key] = { key, i };
		list.push_back({ key, i });
		vector.push_back({ key, i });
		owned.push_back(std::make_unique<Order>());
	}
	for (int round = 0; round < 5; round++) {
		sum += sum_hash_map(hash_map) + sum_list(list) + sum_vector(vector) + sum_owned(owned);
		for (long i = 0; i < size / 4; i++)
			sum += find_in_hash_map(hash_map, random() % size) + find_in_map(map, random() % size);
	}
	return sum == 1;
}

// Spends nearly all its time in std::map, for the seconds of CPU time given as its argument.
#include <cstdlib>
#include <ctime>
#include <map>

struct Book {
	std::map<long, long> orders;

	__attribute__((noinline)) void amend(long id)
	{
		orders[id] += id; // the hottest line
	}

	__attribute__((noinline)) long depth() const
	{
		long sum = 0;

		for (const auto &order : orders)
			sum += order.second;
		return sum;
	}
};

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 1;
	Book book;
	long sum = 0;

	for (unsigned long seed = 1; clock() < seconds * CLOCKS_PER_SEC; sum += book.depth())
		for (int i = 0; i < 20000; i++)
			book.amend((seed = seed * 6364136223846793005UL + 1) >> 49);
	return sum == 1;
}

// Spends its time in main > shapes::Grid<int>::sweep > shapes::Cell::step, which is inlined.
#include <string>

#include "spin.h"

namespace shapes {

struct Cell {
	volatile unsigned long value;

	__attribute__((always_inline)) void step(int rounds, const std::string &)
	{
		for (int i = 0; i < rounds; i++)
			value = value * 3 + i;
	}
};

template <typename T> struct Grid {
	Cell cell;

	__attribute__((noipa)) T sweep(T rounds, const std::string &label)
	{
		cell.step(rounds, label);
		return rounds;
	}
};

} // namespace shapes

int main(int, char **argv)
{
	shapes::Grid<int> grid = {};

	while (has_time_left(argv))
		grid.sweep(1000000, "label");
}

// What C++ adds: base classes, namespaces, references and the library's wrappers.
#include <atomic>
#include <vector>

namespace zoo
{
struct Empty {
};

struct Animal : Empty {
	long legs;
	static long count;
};

class Bird : public Animal
{
public:
	std::atomic<long> eggs;
	long wings;
};

Bird robin;
} // namespace zoo

extern "C" long read_base(const zoo::Bird &bird)
{
	return bird.legs;
}

extern "C" void lay_egg(zoo::Bird *bird)
{
	bird->eggs++;
}

extern "C" long read_vector(const std::vector<zoo::Bird> &birds, long i)
{
	return birds[i].wings;
}

int main()
{
}

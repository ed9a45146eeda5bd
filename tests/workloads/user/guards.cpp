// Waits for the C++ library's locks, through their guards.
#include <mutex>
#include <shared_mutex>

extern "C" {
#include "tests/workloads/user/scene.h"
}

namespace shop
{
std::mutex till;
std::shared_mutex prices;

struct Cart {
	static FRAME int add(void *)
	{
		std::lock_guard<std::mutex> guard(till); /* the line of add */
		return 0;
	}

	static FRAME int pay(void *)
	{
		std::unique_lock<std::mutex> guard(till);
		return 0;
	}

	static FRAME int browse(void *)
	{
		std::shared_lock<std::shared_mutex> guard(prices);
		return 0;
	}
};

/* Its names have commas in them. */
template <typename Key, typename Value> struct Shelf {
	static std::mutex all;

	static FRAME int stock(void *)
	{
		std::lock_guard<std::mutex> guard(all);
		return 0;
	}
};

template <typename Key, typename Value> std::mutex Shelf<Key, Value>::all;
} // namespace shop

template <typename Lock> static void contend(const char *name, Lock &lock, int (*wait)(void *))
{
	auto hold = [](void *held) { static_cast<Lock *>(held)->lock(); };
	auto release = [](void *held) { static_cast<Lock *>(held)->unlock(); };
	const scene one = { name, &lock, hold, wait, release, nullptr };

	play(&one, 20);
}

int main(int argc, char **)
{
	if (argc > 1)
		contend("shelf", shop::Shelf<int, long>::all, shop::Shelf<int, long>::stock);
	contend("lock_guard", shop::till, shop::Cart::add);
	contend("unique_lock", shop::till, shop::Cart::pay);
	contend("shared_lock", shop::prices, shop::Cart::browse);
}

/* Naming kernel locks from evidence, in a small kernel whose BTF is made here. */
#include "tests/unit/support.h"

#include "util/base/text.h"
#include "util/reader/read.h"
#include "util/symbol/kallsyms.h"
#include "util/symbol/lock/names.h"

#define TEXT	     0xffffffff81000000
#define DATA	     0xffffffff82000000
#define PERCPU	     0xffff888100000000
#define HEAP	     0xffff888000001000
#define CHECK	     (1U << 31)
#define CACHE(index) (0xffff888000100000 + (index))

/* Each takes 0x100 bytes of text, in this order. */
enum function {
	DISPATCHER,
	SLOW_PATH,
	WAKE_UP,
	APPLE_EAT,
	PEAR_EAT,
	BOTH_EAT,
	PIPE_READ,
	FUTEX_WAKE,
	END_OF_TEXT,
	IN_MODULE
};
enum cache {
	INODES,
	KMALLOC,
	SMALLEST,
	PAST_128,
	PAST_192,
	MERGED,
	STRANGE,
	NR_CACHES
};

static const char symbols[] = "ffffffff81000000 T bpf_trace_run2\n"
			      "ffffffff81000100 T queued_spin_lock_slowpath\n"
			      "ffffffff81000200 T __wake_up\n"
			      "ffffffff81000300 t apple_eat.isra.0\n"
			      "ffffffff81000400 T pear_eat\n"
			      "ffffffff81000500 T both_eat\n"
			      "ffffffff81000600 t pipe_read\n"
			      "ffffffff81000700 T futex_wake\n"
			      "ffffffff81000800 T _etext\n"
			      "ffffffff82000000 D wait_table\n"
			      "ffffffff82003000 D init_task\n"
			      "ffffffff82004000 B _end\n";

static const struct slab_cache caches[NR_CACHES] = {
	[INODES] = { "toy_inode_cache", 136, false, 8 },
	[KMALLOC] = { "kmalloc-64", 64, false, 8 },
	[SMALLEST] = { "kmalloc-128", 128, false, 128 },
	[PAST_128] = { "kmalloc-256", 256, false, 128 },
	[PAST_192] = { "kmalloc-256", 256, false, 64 },
	[MERGED] = { "apple", 64, false, 8 },
	[STRANGE] = { "strange", 128, false, 8 },
};

static struct btf *btf;
static struct ksyms *ksyms;
static struct lock_places places;
static struct lock_names *names;

struct field {
	const char *name;
	int type;
	int offset;
};

static int composite(bool is_union, const char *name, uint32_t size, const struct field *fields)
{
	int id = is_union ? btf__add_union(btf, name, size) : btf__add_struct(btf, name, size);

	for (; fields->type; fields++)
		ck_assert_int_eq(btf__add_field(btf, fields->name, fields->type,
						(uint32_t)fields->offset * 8, 0),
				 0);
	return id;
}

#define STRUCT(name, size, ...) composite(false, name, size, (struct field[]){ __VA_ARGS__, { 0 } })
#define UNION(size, ...)	composite(true, NULL, size, (struct field[]){ __VA_ARGS__, { 0 } })

static void add_function(const char *name, int first, int second)
{
	int pointers[] = { btf__add_ptr(btf, btf__add_const(btf, first)),
			   btf__add_ptr(btf, second) };
	int prototype = btf__add_func_proto(btf, 0);

	array_for_each(pointer, pointers)
		ck_assert_int_eq(btf__add_func_param(btf, "p", *pointer), 0);
	ck_assert_int_gt(btf__add_func(btf, name, BTF_FUNC_STATIC, prototype), 0);
}

static void add_percpu(int spinlock, int queue)
{
	int variables[] = { btf__add_var(btf, "runqueues", BTF_VAR_STATIC, queue),
			    btf__add_var(btf, "cpu_lock", BTF_VAR_STATIC, spinlock) };
	int section = btf__add_datasec(btf, ".data..percpu", 0x100);

	ck_assert_int_eq(btf__add_datasec_var_info(btf, variables[0], 0x40, 16), 0);
	ck_assert_int_eq(btf__add_datasec_var_info(btf, variables[1], 0x80, 4), 0);
	vec_push(&places.regions, (struct region){ PERCPU, 0x100, (uint32_t)section });
}

static void add_types(void)
{
	int word = btf__add_int(btf, "int", 4, 0);
	int raw = STRUCT("qspinlock", 4, { "val", word, 0 });
	int spinlock =
		btf__add_typedef(btf, "spinlock_t", STRUCT("spinlock", 4, { "rlock", raw, 0 }));
	int mutex = STRUCT("mutex", 16, { "owner", word, 0 }, { "wait_lock", spinlock, 8 });
	int queue = STRUCT("wait_queue_head", 8, { "lock", spinlock, 0 });
	int pair = STRUCT(NULL, 8, { "slock", spinlock, 4 });
	int either = UNION(4, { "left", spinlock, 0 }, { "right", spinlock, 0 });
	int inode = STRUCT("inode", 96, { "i_mutex", mutex, 0 }, { "i_pair", pair, 16 },
			   { "i_queues", btf__add_array(btf, word, queue, 4), 32 },
			   { NULL, either, 64 });
	int apple = STRUCT("apple", 64, { "core", spinlock, 8 });
	int pear = STRUCT("pear", 48, { "stalk", queue, 8 });

	STRUCT("toy_inode_info", 128, { "vfs_inode", inode, 32 });
	STRUCT("pipe_inode_info", 40, { "mutex", mutex, 0 });
	STRUCT("middling", 168, { "lock", mutex, 0 });
	STRUCT("too_small", 32, { "lock", spinlock, 8 });
	STRUCT("futex_hash_bucket", 16, { "lock", spinlock, 4 });
	add_function("apple_eat", apple, word);
	add_function("pear_eat", pear, word);
	add_function("both_eat", apple, pear);
	add_percpu(spinlock, STRUCT("rq", 16, { "__lock", spinlock, 0 }));
	places.homes[HOME_MM].type_id =
		(uint32_t)STRUCT("mm_struct", 32, { "mmap_lock", mutex, 16 });
}

static bool read_cache(void *context __attribute__((unused)), uint64_t address, uint32_t check,
		       struct slab_cache *cache)
{
	if (check == CHECK)
		*cache = caches[address - CACHE(0)];
	return check == CHECK;
}

static void set_up(void)
{
	btf = must(btf__new_empty());
	places = (struct lock_places){ .btf = btf, .read_cache = read_cache };
	add_types();
	ksyms = ksyms_new();
	kallsyms_parse(ksyms, must_strdup(symbols), false);
	ksyms_finish(ksyms);
	names = lock_names_new(ksyms, &places);
}

static void tear_down(void)
{
	lock_names_free(names);
	ksyms_free(ksyms);
	vec_free(&places.regions);
	btf__free(btf);
}

static struct lock_name find(struct lock_evidence evidence, enum function caller,
			     enum function outer)
{
	const enum function chain[] = { DISPATCHER, SLOW_PATH, caller, outer };
	uint64_t frames[ARRAY_SIZE(chain)];

	for (size_t i = 0; i < ARRAY_SIZE(chain); i++)
		frames[i] = TEXT + chain[i] * UINT64_C(0x100) + 0x10;
	evidence.frames = frames;
	evidence.nr_frames = caller ? ARRAY_SIZE(frames) : 0;
	return lock_names_find(names, &evidence);
}

/* Every object is at one address, as if it had been freed and allocated again in between. */
static struct lock_evidence in_slab(enum cache cache, uint32_t offset, enum lock_type type)
{
	offset |= CHECK | (cache >= KMALLOC && cache <= MERGED ? ORIGIN_SHARED : 0);
	return (struct lock_evidence){
		.address = HEAP, .type = type, .home = CACHE(cache), .offset = offset
	};
}

static const char *name_in(enum cache cache, uint32_t offset, enum lock_type type,
			   enum function caller)
{
	return find(in_slab(cache, offset, type), caller, 0).text;
}

static const char *name_at(uint64_t address, enum function caller)
{
	return find((struct lock_evidence){ .address = address, .type = LOCK_SPINLOCK }, caller, 0)
		.text;
}

START_TEST(the_innermost_struct_that_is_no_wrapper_names_a_lock)
{
	ck_assert_pstr_eq(name_in(INODES, 32, LOCK_MUTEX, 0), "inode.i_mutex");
	ck_assert_pstr_eq(name_in(INODES, 40, LOCK_SPINLOCK, 0), "inode.i_mutex");
	ck_assert_pstr_eq(name_in(INODES, 52, LOCK_SPINLOCK, 0), "inode.i_pair.slock");
	ck_assert_pstr_eq(name_in(INODES, 80, LOCK_SPINLOCK, 0), "inode.i_queues");
}
END_TEST

START_TEST(another_kind_or_place_or_a_union_gives_only_the_cache)
{
	ck_assert_pstr_eq(name_in(INODES, 32, LOCK_RWSEM_READ, 0), "toy_inode_cache+0x20");
	ck_assert_pstr_eq(name_in(INODES, 36, LOCK_MUTEX, 0), "toy_inode_cache+0x24");
	ck_assert_pstr_eq(find(in_slab(INODES, 96, LOCK_SPINLOCK), 0, 0).candidates,
			  "inode.left, inode.right");
}
END_TEST

START_TEST(a_lone_match_needs_the_name_of_its_cache)
{
	struct lock_name name = find(in_slab(STRANGE, 32, LOCK_MUTEX), 0, 0);

	ck_assert_pstr_eq(name.text, "strange+0x20");
	ck_assert_pstr_eq(name.candidates, "inode.i_mutex");
}
END_TEST

START_TEST(each_wait_at_a_reused_address_is_named_by_its_own_caller)
{
	struct lock_name tie = find(in_slab(KMALLOC, 8, LOCK_SPINLOCK), BOTH_EAT, 0);

	ck_assert_pstr_eq(name_in(KMALLOC, 8, LOCK_SPINLOCK, APPLE_EAT), "apple.core");
	ck_assert_pstr_eq(name_in(KMALLOC, 8, LOCK_SPINLOCK, PEAR_EAT), "pear.stalk");
	ck_assert_pstr_eq(name_in(KMALLOC, 8, LOCK_SPINLOCK, 0), "kmalloc-64+0x8");
	ck_assert_pstr_eq(name_in(KMALLOC, 0, LOCK_MUTEX, PIPE_READ), "pipe_inode_info.mutex");
	ck_assert_pstr_eq(name_in(KMALLOC, 0, LOCK_MUTEX, APPLE_EAT), "kmalloc-64+0x0");
	ck_assert_pstr_eq(tie.text, "kmalloc-64+0x8");
	ck_assert_pstr_eq(tie.candidates, "apple.core, pear.stalk, pipe_inode_info.mutex");
}
END_TEST

START_TEST(a_kernel_with_no_smaller_cache_puts_small_structs_in_this_one)
{
	ck_assert_pstr_eq(
		find(in_slab(SMALLEST, 8, LOCK_SPINLOCK), 0, 0).candidates,
		"apple.core, inode.i_mutex, pear.stalk, pipe_inode_info.mutex, too_small.lock");
	ck_assert_pstr_eq(name_in(SMALLEST, 0, LOCK_MUTEX, PIPE_READ), "pipe_inode_info.mutex");
}
END_TEST

START_TEST(a_struct_goes_in_the_next_size_that_the_kernel_has)
{
	ck_assert_pstr_eq(find(in_slab(PAST_192, 0, LOCK_MUTEX), 0, 0).candidates, NULL);
	ck_assert_pstr_eq(find(in_slab(PAST_128, 0, LOCK_MUTEX), 0, 0).candidates, "middling.lock");
}
END_TEST

START_TEST(only_the_function_that_chose_the_lock_vouches)
{
	struct lock_evidence evidence = in_slab(KMALLOC, 8, LOCK_SPINLOCK);

	ck_assert_pstr_eq(find(evidence, WAKE_UP, PEAR_EAT).text, "pear.stalk");
	ck_assert_pstr_eq(find(evidence, FUTEX_WAKE, PEAR_EAT).text, "kmalloc-64+0x8");
}
END_TEST

START_TEST(the_name_of_a_merged_cache_is_no_evidence)
{
	ck_assert_pstr_eq(name_in(MERGED, 8, LOCK_SPINLOCK, 0), "merged-64+0x8");
	ck_assert_pstr_eq(name_in(MERGED, 8, LOCK_SPINLOCK, PEAR_EAT), "pear.stalk");
}
END_TEST

START_TEST(a_cache_that_has_gone_names_nothing)
{
	struct lock_evidence evidence = in_slab(INODES, 32, LOCK_MUTEX);

	ck_assert_pstr_eq(find(evidence, 0, 0).text, "inode.i_mutex");
	evidence.offset ^= CHECK;
	ck_assert_pstr_eq(find(evidence, 0, 0).text, NULL);
}
END_TEST

START_TEST(locks_outside_slabs)
{
	struct lock_evidence own = { .type = LOCK_MUTEX, .home = HOME_MM, .offset = 16 };

	ck_assert_pstr_eq(find(own, 0, 0).text, "mm_struct.mmap_lock");
	ck_assert_pstr_eq(name_at(PERCPU + 0x40, 0), "rq.__lock");
	ck_assert_pstr_eq(name_at(PERCPU + 0x80, 0), "cpu_lock");
	ck_assert_pstr_eq(name_at(PERCPU + 0x44, 0), NULL);
	ck_assert_pstr_eq(name_at(HEAP + 0x34, FUTEX_WAKE), "futex_hash_bucket.lock");
	ck_assert_pstr_eq(name_at(HEAP + 0x38, FUTEX_WAKE), NULL);
}
END_TEST

START_TEST(a_caller_in_a_new_module_vouches_once_it_has_a_name)
{
	struct ksyms *later = ksyms_new();

	ck_assert_pstr_eq(name_at(HEAP + 0x34, IN_MODULE), NULL);
	kallsyms_parse(later, must_strdup("ffffffff81000900 t futex_requeue [m]"), true);
	ksyms_update_modules(ksyms, later);
	ck_assert_pstr_eq(name_at(HEAP + 0x34, IN_MODULE), "futex_hash_bucket.lock");
}
END_TEST

START_TEST(a_place_inside_a_global_needs_all_the_symbols)
{
	ck_assert_pstr_eq(name_at(DATA, 0), "wait_table");
	ck_assert_pstr_eq(name_at(DATA + 0x2028, 0), "wait_table+0x2028");
	ck_assert_pstr_eq(name_at(DATA + 0x4008, 0), NULL);
	ck_assert_pstr_eq(name_at(TEXT + 0x308, 0), NULL);
	ksyms->has_variables = false;
	ck_assert_pstr_eq(name_at(DATA + 0x28, 0), NULL);
}
END_TEST

START_TEST(a_row_has_the_candidates_and_passes_a_filter_by_cache)
{
	struct request request = { .keys = { { KEY_LOCK }, 1 } };
	struct reader reader = reader_for(&request, ksyms, NULL);
	struct tally *tally = tally_new(16);
	struct profile *profile;

	for (enum cache cache = 0; cache < NR_CACHES; cache++) {
		struct lock_evidence evidence = in_slab(cache, 32, LOCK_MUTEX);
		struct raw_origin origin = { evidence.home, evidence.offset, NULL };
		struct raw_key key = { .origin = store_origin(&tally->store, &origin),
				       .type = LOCK_MUTEX };

		figures_add_part(tally_figures(tally, &key), 5, 5, WAIT_ACQUIRED);
	}
	strings_add(&request.filters.locks, "&strange");
	reader.lock_names = names;
	reader.filters_locks = true;
	profile = reader_read(&reader, tally);
	ck_assert_uint_eq(profile->entries.nr, 1);
	ck_assert_pstr_eq(profile->entries.items[0]->candidates, "inode.i_mutex");
	profile_free(profile);
	tally_free(tally);
	request_free(&request);
}
END_TEST

START_TEST(the_names_that_a_filter_may_give)
{
	static const char *const known[] = { "inode.i_mutex", "inode.i_pair.slock", "cpu_lock" };
	static const char *const unknown[] = { "inode",
					       "inode.i_pair",
					       "mutex.wait_lock",
					       "toy_inode_info.vfs_inode",
					       "runqueues",
					       ".",
					       "" };

	array_for_each(name, known)
		ck_assert_msg(lock_names_have_member(names, *name), "%s", *name);
	array_for_each(name, unknown)
		ck_assert_msg(!lock_names_have_member(names, *name), "%s", *name);
}
END_TEST

void add_lock_names_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, the_innermost_struct_that_is_no_wrapper_names_a_lock);
	tcase_add_test(tests, another_kind_or_place_or_a_union_gives_only_the_cache);
	tcase_add_test(tests, a_lone_match_needs_the_name_of_its_cache);
	tcase_add_test(tests, each_wait_at_a_reused_address_is_named_by_its_own_caller);
	tcase_add_test(tests, a_kernel_with_no_smaller_cache_puts_small_structs_in_this_one);
	tcase_add_test(tests, a_struct_goes_in_the_next_size_that_the_kernel_has);
	tcase_add_test(tests, only_the_function_that_chose_the_lock_vouches);
	tcase_add_test(tests, the_name_of_a_merged_cache_is_no_evidence);
	tcase_add_test(tests, a_cache_that_has_gone_names_nothing);
	tcase_add_test(tests, locks_outside_slabs);
	tcase_add_test(tests, a_caller_in_a_new_module_vouches_once_it_has_a_name);
	tcase_add_test(tests, a_place_inside_a_global_needs_all_the_symbols);
	tcase_add_test(tests, a_row_has_the_candidates_and_passes_a_filter_by_cache);
	tcase_add_test(tests, the_names_that_a_filter_may_give);
}

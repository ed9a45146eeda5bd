#include "util/symbol/lock/facts.h"

#include <fnmatch.h>
#include <string.h>

#include "util/base/text.h"

struct fact {
	const char *type_name;
	const char *pattern; /* an extended glob */
};

static const struct fact caches[] = {
	{ "file", "filp" },
	{ "mount", "mnt_cache" },
	{ "socket_alloc", "sock_inode_cache" },
	{ "sockfs_inode", "sock_inode_cache" },
	{ "bdev_inode", "bdev_cache" },
	{ "unix_sock", "UNIX?(-STREAM)" },
	{ "tcp_sock", "TCP" },
	{ "tcp6_sock", "TCPv6" },
	{ "udp_sock", "UDP?(-Lite)" },
	{ "udp6_sock", "UDP?(LITE)v6" },
	{ "raw_sock", "RAW" },
	{ "raw6_sock", "RAWv6" },
	{ "mptcp_sock", "MPTCP" },
	{ "nf_conn", "nf_conntrack" },
	{ "net", "net_namespace" },
	{ "k_itimer", "posix_timers_cache" },
	{ "file_lock_context", "file_lock_ctx" },
};

static const struct fact functions[] = {
	{ "pipe_inode_info", "?(anon_)pipe_@(read|write|ioctl|release|fcntl|fasync|poll)" },
	{ "pipe_inode_info", "fifo_open" },
	{ "eventfd_ctx", "eventfd_@(read|write|poll|release|show_fdinfo)" },
	{ "timerfd_ctx", "@(timerfd_@(read|read_iter|poll|tmrproc)|do_timerfd_[gs]ettime)" },
	{ "eventpoll", "@(ep_poll_callback|do_epoll_wait|do_epoll_ctl)" },
	{ "super_block", "@(?(un)lock_rename?(_child)|__start_renaming|@(do|filename)_renameat2)" },
	{ "super_block", "@(inode_sb_list_add|evict|new_inode)" },
	{ "backing_dev_info", "sync_inodes_sb" },
	{ "gendisk", "sync_bdevs" },
	{ "shmem_sb_info", "?(__)shmem_@(statfs|@(get|reserve|free|evict)_inode)" },
	{ "list_lru_node", "list_lru_@(add|del)" },
	{ "worker_pool", "@(__queue_work|__flush_work)" },
	{ "node_barn", "@(barn_*|rcu_free_sheaf)" },
	{ "msg_queue", "@(do_msgsnd|do_msgrcv|msgctl_down|msgctl_stat)" },
	{ "deadline_data", "dd_@(bio_merge|insert_requests|dispatch_request)" },
	{ "lruvec", "folio_lruvec_lock?(_irq|_irqsave)" },
	{ "unix_sock",
	  "unix_@(stream_@(sendmsg|read_generic|connect)|dgram_sendmsg|release_sock)" },
	{ "kernfs_root", "kernfs_@(iop_@(permission|getattr|lookup)|dop_revalidate|fop_readdir)" },
	{ "ext4_sb_info", "ext4_@(orphan_add|orphan_del|statfs|es_lookup_extent)" },
};

static const struct fact tables[] = {
	{ "futex_hash_bucket", "futex_@(wake|wake_op|q_lock|wait_setup|requeue|unqueue)" },
};

static bool matches(const char *pattern, const char *name)
{
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool is_stated(const struct fact *facts, size_t nr, const char *name, const char *type_name)
{
	for (size_t i = 0; i < nr; i++)
		if (strcmp(facts[i].type_name, type_name) == 0 && matches(facts[i].pattern, name))
			return true;
	return false;
}

/* As in files_cache for files_struct, and ext4_inode_cache for ext4_inode_info. */
static bool is_named_after(const char *cache, const char *type_name)
{
	size_t stem = strlen(cache);

	if (text_ends_with(cache, "_cache"))
		stem -= strlen("_cache");
	return strcmp(cache, type_name) == 0 || (strncmp(cache, type_name, stem) == 0 &&
						 matches("?(_struct|_info)", type_name + stem));
}

bool fact_cache_holds(const char *cache, const char *type_name)
{
	return is_named_after(cache, type_name) ||
	       is_stated(caches, ARRAY_SIZE(caches), cache, type_name);
}

bool fact_function_locks(const char *function, const char *type_name)
{
	return is_stated(functions, ARRAY_SIZE(functions), function, type_name);
}

const char *fact_table_locked_by(const char *function)
{
	array_for_each(fact, tables)
		if (matches(fact->pattern, function))
			return fact->type_name;
	return NULL;
}

bool fact_is_lock_helper(const char *symbol)
{
	static const char *const helpers[] = {
		"__wake_up*",
		"@(prepare_to_wait*|finish_wait|add_wait_queue*|remove_wait_queue)",
		"@(complete|complete_all|lockref_*|?(_)atomic_dec_and_*lock*|refcount_dec_and_*lock*)",
		"@(skb_queue_@(head|tail)|skb_dequeue|skb_unlink)",
		"@(percpu_counter_add_batch|__percpu_counter_sum)",
	};
	AUTO_FREE char *function = must(strndup(symbol, strcspn(symbol, ".")));

	array_for_each(helper, helpers)
		if (matches(*helper, function))
			return true;
	return false;
}

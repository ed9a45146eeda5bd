"""The table of real loads, and what a report should say of each."""

import os
from dataclasses import dataclass
from typing import Callable

from tests.real import programs
from tests.real.programs import GROUP_COMMIT, HOT_ROW, INSERT, LIBRARIES, cxx, java, mariadb, postgres, python, rust


@dataclass(frozen=True)
class Load:
    name: str
    start: Callable
    kind: str | None  # or the type of a lock that has none; None if it is only ever idle
    file: str = ""  # these three are patterns: where the caller is, its name, and what it called
    caller: str = ""
    via: str = ""
    lock: str = ""  # the lock's name, where that is known beforehand
    is_unsure: bool = False
    is_quick: bool = False  # so CI runs it


def library(name, start, kind, via="", **more):
    return Load(name, start, kind, file=r"/tests/real/", caller=r"^(stock::)?use_lock\+", via=via, **more)


def preloaded(name, **settings):
    return {"LD_PRELOAD": str(LIBRARIES / name), **settings}


LIBCXX = ("clang++", "-stdlib=libc++")
LARGE = "-DBLOCK_BYTES=500000"
ROW_LOCK = "BEGIN; UPDATE stock SET n = n + 1 WHERE id = 1; DO SLEEP(0.005); COMMIT;"
TABLE_LOCK = "LOCK TABLES stock WRITE; DO SLEEP(0.005); UNLOCK TABLES;"
MYISAM_LOCK = "UPDATE plain SET n = n + 1 + SLEEP(0.005);"
WAL = {"file": "/postgres$", "caller": r"^XLogFlush\+", "via": "^LWLockAcquireOrWait$", "lock": "^LWLock:WALWrite$"}
ROW = {"file": "/postgres$", "via": "^LockAcquire", "lock": "^Lock:(tuple|transactionid)$"}
JAVA = {"file": r"/perf-\d+\.map$", "caller": r"^void Stock\."}

LOADS = [
    Load("postgres_hot_row", postgres(HOT_ROW), "postgres-lock", **ROW),
    Load("postgres_held_row", postgres(f"BEGIN;\n{HOT_ROW}\\sleep 2 ms\nEND;\n"), "postgres-lock", **ROW, is_quick=True),
    Load("postgres_lwlock", postgres(INSERT, *GROUP_COMMIT), "postgres-lwlock", **WAL, is_quick=True),
    Load("recent_postgres_hot_row", postgres(HOT_ROW, recent=True), "postgres-lock", **ROW),
    Load("recent_postgres_lwlock", postgres(INSERT, *GROUP_COMMIT, recent=True), "postgres-lwlock", **WAL),
    Load("mariadb_hot_row", mariadb(ROW_LOCK), "innodb-row", "/mariadbd$"),
    Load("mariadb_lock_tables", mariadb(TABLE_LOCK), "mysql-metadata", "/mariadbd$", r"^lock_table_names\+"),
    Load("mariadb_myisam_table", mariadb(MYISAM_LOCK), "mysql-table", "/mariadbd$", r"^lock_tables\+"),
    Load("rocksdb", programs.rocksdb, "rocksdb-writer", "/librocksdb", r"^rocksdb::DBImpl::\w*WriteImpl\+"),
    Load("memcached", programs.memcached, "pthread-mutex", "/memcached$", lock="^heap@memcached"),
    Load("redis", programs.redis, None, is_quick=True),
    Load("sqlite", programs.sqlite, "sqlite-busy", "/bin/sqlite3$", via="^sqlite3_", is_quick=True),
    Load("java_monitor", java("monitor"), "java-monitor", **JAVA),
    Load("java_lock", java("lock"), "java-lock", **JAVA, is_quick=True),
    Load("java_monitor_without_map", java("monitor", with_map=False), "java-monitor", caller=r"^\[unknown\]$"),
    Load("python_gil", python("gil"), "python-gil", "/python3", "^_PyEval_EvalFrame", lock="^_PyRuntime", is_quick=True),
    Load("python_lock", python("lock"), "sem", "/python3", "^PyThread_acquire_lock", is_unsure=True),
    library("rust_mutex", rust("mutex"), "rust-mutex", "Mutex::lock_contended$", is_quick=True),
    library("rust_rwlock", rust("rwlock"), "rust-rwlock", "RwLock::read_contended$"),
    library("rust_parking_lot", rust("parking-lot"), "parking-lot", "RawMutex::lock_slow$"),
    Load("go", programs.go, None, is_quick=True),
    library("abseil", cxx("abseil", packages="absl_synchronization"), "absl-mutex", "Mutex::Lock$", is_quick=True),
    library("tbb", cxx("tbb", "-ltbb"), "tbb-mutex"),
    library("openmp", cxx("openmp", "-fopenmp"), "omp-lock", is_quick=True),
    library("libcxx_shared", cxx("standard", "-DMUTEX=std::shared_mutex", compiler=LIBCXX), "cxx-shared-mutex"),
    library("libcxx_timed", cxx("standard", "-DMUTEX=std::timed_mutex", compiler=LIBCXX), "cxx-timed-mutex"),
    library(
        "boost",
        cxx("standard", "-DMUTEX=boost::shared_mutex", "-DHEADER=<boost/thread/shared_mutex.hpp>", "-Os", "-lboost_thread"),
        "boost-shared-mutex",
    ),
    library("glib", cxx("glib", packages="glib-2.0"), "glib-lock"),
    library("openssl", cxx("openssl", "-lcrypto"), "openssl"),
    library("malloc", cxx("malloc", env={"MALLOC_ARENA_MAX": "1"}), "malloc-arena", "^(malloc|free)$", is_quick=True),
    library("stdio", cxx("stdio"), "stdio-file", "fprintf"),
    library(
        "jemalloc",
        cxx("malloc", LARGE, env=preloaded("libjemalloc.so.2", MALLOC_CONF="narenas:1,background_thread:true")),
        "jemalloc",
    ),
    library("tcmalloc", cxx("malloc", LARGE, env=preloaded("libtcmalloc_minimal.so.4")), "tcmalloc"),
    library("home_made", cxx("home_made"), "condvar", is_unsure=True, is_quick=True),
]
# LOCKSTAT_QUICK in the environment chooses the few loads that CI runs.
CHOSEN = [load for load in LOADS if load.is_quick or not os.environ.get("LOCKSTAT_QUICK")]
